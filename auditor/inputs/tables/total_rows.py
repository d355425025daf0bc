"""Rows that sum up the others, as a spreadsheet often ends with."""

import numpy as np
import pandas as pd

_LABEL = r"(?i)\s*((grand|sub)[ -]?)?(totals?|sum|mean|average):?\s*"
_ENDS, _MIN_ROWS = 3, 10
_ROUNDING = 1e-3
_MAX_COLUMNS = 500  # a row that sums these sums the rest


def without_total_rows(frame: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Return the table without any first or last rows that hold the others' sums or means, and how many those were."""
    filled = frame.iloc[:, :_MAX_COLUMNS].dropna(how="all")
    if len(filled) < _MIN_ROWS:
        return frame, 0
    ends = pd.concat([filled.head(1), filled.tail(_ENDS)])
    texts = ends.select_dtypes(exclude=["number", "bool"]).astype(str)
    is_label = texts.apply(lambda cells: cells.str.fullmatch(_LABEL)).fillna(False).astype(bool)
    is_labelled = is_label.any(axis=1).to_numpy(bool)
    numbers = filled.select_dtypes("number")
    rest = numbers.drop(ends.index[is_labelled]).to_numpy(float, na_value=np.nan)
    sums, counts = np.nansum(rest, axis=0), np.maximum(1, np.isfinite(rest).sum(axis=0))
    totals = []
    for row, has_label in zip(ends.index, is_labelled, strict=True):
        own = numbers.loc[row].to_numpy(float, na_value=np.nan)
        is_said = np.isfinite(own) & (own != 0)
        if has_label:
            matches = np.isclose(own, sums, _ROUNDING) | np.isclose(own, sums / counts, _ROUNDING)
        else:  # its own values are in the sums, and a lone 1 equals the only other 1 by chance
            matches = np.isclose(2 * own, sums, _ROUNDING) & ((rest != 0).sum(axis=0) >= _MIN_ROWS)
        if (matches & is_said).sum() >= max(1, is_said.sum() / 2):
            totals.append(row)
    if not totals:
        return frame, 0
    frame = frame.drop(totals).reset_index(drop=True)
    # The label has made text of its column, which may be one of numbers.
    for column in texts.columns[is_label.any()]:
        if (restored := pd.to_numeric(frame[column], errors="coerce")).count() == frame[column].count():
            frame[column] = restored
    return frame, len(totals)
