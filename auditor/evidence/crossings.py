"""Known test rows that share a group with the training rows, or come before some of them."""

import numpy as np

from auditor.inputs.case import Case
from auditor.inputs.structure import Tie


def crossing_rows(case: Case, tie: Tie) -> int:
    split, groups, times = case.split, case.structure.groups, case.structure.times
    if split is None:
        return 0
    if tie == "groups":
        return 0 if groups is None else int(np.isin(groups[split.test], groups[split.train]).sum())
    return 0 if times is None else int((times[split.test] < times[split.train].max()).sum())
