"""Composite features and merged levels: a linear model with them in place of their parts, against one without."""

from collections.abc import Iterator

import pandas as pd

from auditor.evidence.challengers import linear
from auditor.evidence.design_matrix import as_numbers, indicators, model_columns, run_challenger
from auditor.evidence.knowledge.trial import Trial
from auditor.evidence.lab import Lab
from auditor.evidence.terms import levels_cost
from auditor.inputs.knowledge import Knowledge


def trials(lab: Lab, knowledge: Knowledge) -> Iterator[Trial]:
    case = lab.case
    for name, composite in knowledge.composites.items():
        parts, made = as_numbers(case, list(composite.columns)), pd.DataFrame({f"composite {name}": composite.values})
        saving = sum(levels_cost(case, part) for part in composite.columns) - 1
        yield _trial(lab, f"Composite {name}", composite.columns, parts, made, saving)
    for column, merged in knowledge.merged.items():
        apart, together = indicators(case.table[column], most=None), indicators(merged, most=None)
        yield _trial(lab, f"Merged {column}", (column,), apart, together, apart.shape[1] - together.shape[1])


def _trial(
    lab: Lab, name: str, sources: tuple[str, ...], before: pd.DataFrame, after: pd.DataFrame, saving: int
) -> Trial:
    case = lab.case
    rest = as_numbers(
        case, [each for each in model_columns(lab) if case.columns.dummies.get(each, each) not in sources]
    )
    tables = [pd.concat([rest, part], axis=1) for part in (before, after)]
    plain, informed = (run_challenger(lab, linear(case, table), table) for table in tables)
    return Trial(name, informed, {"the parts as they are": plain}, -saving)
