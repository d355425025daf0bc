"""The outcome: its labels matched to the model's, and the event settled once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.names import fold
from auditor.stats.metrics import Metric
from auditor.stats.types import Array
from auditor.tasks.base import Task

UNNAMED_OUTCOME = "outcome"


@dataclass(frozen=True)
class Transform:
    """What an author did to a quantity before fitting the model."""

    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]


@dataclass(frozen=True)
class Outcome:
    """With two classes the event comes second, so that `truth` indexes `classes` for any task but regression."""

    name: str
    task: Task
    labels: Array  # as the model spells them
    truth: Array  # True for the event; the class's position; or the quantity
    classes: tuple[Any, ...] = ()  # as the model spells them
    class_names: tuple[str, ...] = ()  # as the table spells them
    notices: tuple[str, ...] = ()
    weights: Array | None = None
    threshold: float | None = None
    is_usual_event: bool = True  # 1, yes or true, or else the rarer class
    transform: Transform | None = None  # that `labels` have been through
    is_scored_transformed: bool = False  # `truth` has been through it too

    @property
    def positive(self) -> Any:
        return self.classes[1]

    @property
    def event_name(self) -> str | None:
        """The event as the table spells it, or None if the task has no event."""
        if self.task.has_event:
            return self.class_names[1]
        return None

    def at(self, rows: Array) -> "Outcome":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, labels=self.labels[rows], truth=self.truth[rows], weights=weights)

    def rarer_count(self, rows: Array | slice = slice(None)) -> int:
        """Return the rows of the rarest class that the table holds; for a quantity, every row counts."""
        strata = self.task.strata(self.truth)
        present = np.bincount(strata) > 0
        return int(np.bincount(strata[rows], minlength=len(present))[present].min())

    def is_event(self, label: Any) -> bool | None:
        """Return whether a label, in the table's spelling or the model's, is the event. None if it is neither class."""
        for spelling in (self.class_names, self.classes):
            if label_key(label) in (keys := [label_key(each) for each in spelling]):
                return keys.index(label_key(label)) == 1
        return None

    def is_scorable(self, rows: Array) -> bool:
        return len(np.unique(self.truth[rows])) > 1


def read_outcome(
    values: "pd.Series[Any]", task: Task, classes: tuple[Any, ...], positive: Any, metric: Metric
) -> Outcome:
    if values.name is None:
        name = UNNAMED_OUTCOME
    else:
        name = str(values.name)
    if positive is not None and not task.has_event:
        raise InputError("--positive applies only to a model of two classes. Leave it out.")
    return task.read(values, name, classes, positive, metric)


def label_text(label: Any) -> str:
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    return str(label).strip()


def label_key(label: Any) -> str:
    """Return one spelling for labels that mean the same, such as 1, 1.0 and ' 1'."""
    try:
        return label_text(float(fold(label)))
    except ValueError:
        return fold(label)


def read_weights(values: "pd.Series[Any]") -> Array:
    weights = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError(f"--weights needs a number of 0 or more in every row of column '{values.name}'.")
    return np.asarray(weights)
