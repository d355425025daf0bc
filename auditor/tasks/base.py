"""What differs between kinds of outcome."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from auditor.stats.metrics import Metric, TaskName
from auditor.stats.types import Array
from auditor.tasks.predictions import Predictions

if TYPE_CHECKING:
    from auditor.tasks.outcome import Outcome


@dataclass(frozen=True)
class Learners:
    """The estimator classes from which challengers are built."""

    tree: Any
    forest: Any
    booster: Any


class Task(ABC):
    """A task holds no state, so any two of one class are equal, also in another process."""

    name: TaskName
    description: str  # completes "a model of ..."
    has_classes: bool
    has_event: bool  # one class is the event, and the other is not
    metrics: tuple[Metric, ...]
    usual_metric: str
    # For asking whether a model knows anything at all: it needs no threshold, and no constant answer flatters it.
    skill: Metric
    no_skill: float
    fold_scheme: Literal["stratified", "kfold"]
    min_folds = 2
    unit: str  # what the event budget counts
    learners: Learners

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(self.name)

    @abstractmethod
    def read(
        self, values: "pd.Series[Any]", name: str, classes: tuple[Any, ...], positive: Any, metric: Metric
    ) -> "Outcome":
        """Return a column as the outcome of a model that knows `classes`. Raises InputError if it cannot be."""

    @abstractmethod
    def predict(self, model: Any, features: Any, calls: Array, outcome: "Outcome") -> Predictions:
        """Return a fitted last step's predictions, given the `calls` of its `predict` method."""

    @abstractmethod
    def strata(self, truth: Array) -> Array:
        """Return a whole number for each row. Folds are balanced by it, and the rarest one's rows are the events."""

    @abstractmethod
    def last_known(self, outcome: "Outcome", previous: Array) -> Predictions:
        """Return the outcome of each row's `previous` row as its prediction; for -1, the usual outcome."""
