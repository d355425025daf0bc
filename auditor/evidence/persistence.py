"""The last known outcome: the forecast to beat when rows are ordered in time."""

import numpy as np

from auditor.inputs.outcome import Outcome
from auditor.inputs.predictions import Predictions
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


def last_known(outcome: Outcome, previous: Array) -> Predictions:
    """Return each row's previous outcome as a prediction. A row with none gets the usual outcome."""
    truth, has_previous = outcome.truth, previous >= 0
    if outcome.task == "regression":
        values = np.where(has_previous, truth[previous], np.median(truth))
        return Predictions(values, values, None)
    classes = truth.astype(int)
    last = np.where(has_previous, classes[previous], np.bincount(classes).argmax())
    # The risks are how often each class follows that one.
    follows = np.ones((len(outcome.classes), len(outcome.classes)))
    np.add.at(follows, (last, classes), 1)
    risks = (follows / follows.sum(axis=1, keepdims=True))[last]
    if outcome.task == "binary":
        return Predictions(last.astype(bool), last.astype(float), risks[:, 1])
    return Predictions(last, np.eye(len(outcome.classes))[last], risks)
