"""How the test or external rows differ from the training rows."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from auditor.inputs.case import Case
from auditor.inputs.design import Holdout
from auditor.stats.shift import Shift, binned, shift_between
from auditor.stats.types import Array


@dataclass(frozen=True)
class Difference:
    """`means` are those of the earlier and the later rows, where they can be stated."""

    column: str
    kind: Literal["outcome", "gaps", "values"]
    shift: Shift
    means: tuple[float, float] | None = None


def has_later_rows(case: Case) -> bool:
    """Return whether there are rows which need not be a random sample of the training rows' table."""
    has_test_file = isinstance(case.design, Holdout) and case.design.is_file and case.training_rows > 0
    return has_test_file or case.external is not None


def differences(case: Case) -> list[Difference]:
    """Return the comparison of the outcome, and of each column's values and gaps. It prefers external rows."""
    earlier = case.train if len(case.train) else np.arange(case.rows)
    if case.external is not None:
        other, later = case.external, np.arange(case.external.rows)
    else:
        assert case.split is not None
        other, later = case, case.split.test
    is_later = np.arange(len(earlier) + len(later)) >= len(earlier)
    rows_per_unit = max(len(earlier) / case.units(earlier), len(later) / other.units(later))

    def compared(column: str, kind: Any, codes: Array, values: Array | None = None) -> Difference:
        means = None if values is None else (float(values[~is_later].mean()), float(values[is_later].mean()))
        return Difference(column, kind, shift_between(codes.astype(int), is_later, rows_per_unit), means)

    truth, task = np.concatenate([case.outcome.truth[earlier], other.outcome.truth[later]]), case.outcome.task
    codes = truth if task.has_classes else binned(truth, is_later)
    found = [compared(case.outcome.name, "outcome", codes, truth if task.has_event or not task.has_classes else None)]
    if case.stored is None and case.model.form == "text":
        return found
    names = [name for name in case.columns.taken or case.columns.candidates if name in other.kinds]
    names = [name for name in names if name not in case.structure.columns]
    table = pd.concat([case.table[names].iloc[earlier], other.table[names].iloc[later]], ignore_index=True)
    for name, cells in table.items():
        if cells.dtype.kind in "iuf" and cells.nunique() > 2:
            codes = binned(cells.to_numpy(float, na_value=np.nan), is_later)
        else:
            codes = pd.factorize(cells)[0] + 1
        found.append(compared(str(name), "values", codes))
        if (is_gap := cells.isna().to_numpy()).any():
            found.append(compared(str(name), "gaps", is_gap, is_gap))
    return found
