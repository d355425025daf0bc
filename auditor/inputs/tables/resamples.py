"""Resampled predictions, as caret and tidymodels save them: a row each time that a case is scored."""

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.names import bare
from auditor.stats.types import Array

_CASE, _RESAMPLE = ("rowindex", ".row"), ("resample", "id", "id2")
RESAMPLING_COLUMNS = (*_CASE, *_RESAMPLE, ".config")


def repeats_in(frame: pd.DataFrame, name: str) -> list[Array] | None:
    """Return for each repeat the row of every case, in the cases' order. None if the table names no cases."""
    column = next((each for each in frame.columns if bare(each) in _CASE), None)
    if column is None:
        return None
    resample = [each for each in frame.columns if bare(each) in _RESAMPLE]
    if resample and frame.duplicated([column, *resample]).any():
        raise InputError(
            f"{name} scores a case more than once in one resample, so it holds several candidates' predictions. "
            "Keep only those of the chosen settings."
        )
    order = np.argsort(frame[column].to_numpy(), kind="stable")
    _, firsts, counts = np.unique(frame[column].to_numpy()[order], return_index=True, return_counts=True)
    # A bootstrap scores some cases less often than others, and their rows are used again.
    return [order[firsts + repeat % counts] for repeat in range(counts.max())]
