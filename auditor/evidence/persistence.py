"""The last known outcome: the forecast to beat when rows are ordered in time."""

import numpy as np

from auditor.inputs.structure import Structure
from auditor.stats.types import Array


def previous_rows(structure: Structure, truth: Array) -> Array | None:
    """Return for each row the latest earlier row of its group, or -1. None where no earlier outcome is a forecast."""
    if structure.times is None:
        return None
    groups = np.zeros(len(truth), int) if structure.groups is None else structure.groups
    keys = groups * (int(structure.times.max()) + 1) + structure.times
    order = np.argsort(keys, kind="stable")
    before = np.searchsorted(keys[order], keys) - 1
    previous = np.where((before >= 0) & (groups[order[before]] == groups), order[before], -1)
    # An outcome that never changes within a group is a fact about the subject, and is not known in advance.
    return None if (truth[previous] == truth)[previous >= 0].all() else previous
