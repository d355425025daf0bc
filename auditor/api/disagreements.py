"""The rows on which the model and the rule disagree, as a CSV file. Unlike a report, it holds data."""

from pathlib import Path

import numpy as np
import pandas as pd

from auditor.evaluation.baselines.rule import disagreements
from auditor.refit.cache import RefitCache
from auditor.report.formats import write_atomically

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_disagreements(refits: RefitCache, path: Path) -> None:
    case = refits.case
    assert case.rule is not None
    found, names = disagreements(refits, case.rule), np.array(case.outcome.class_names, dtype=object)
    fires = case.rule.fires[found.rows].astype(int)
    calls = {
        "audit_row": found.rows + 1,
        "audit_outcome": names[case.outcome.truth[found.rows].astype(int)],
        "audit_model": names[1 - fires],
        "audit_rule": names[fires],
        "audit_right": np.where(found.model_is_right, "model", "rule"),
    }
    table = pd.concat([pd.DataFrame(calls), case.table.iloc[found.rows].reset_index(drop=True)], axis=1)
    # The mark lets Excel know that the file is UTF-8.
    write_atomically(
        {path: table.astype(object).map(_as_text).rename(columns=_as_text).to_csv(index=False).encode("utf-8-sig")}
    )


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that begins like a formula."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
