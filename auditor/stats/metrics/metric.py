"""What there is to know about a metric."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Literal

import numpy as np

from auditor.stats.intervals import IntervalMethod, Sample
from auditor.stats.types import Array, Score

Needs = Literal["labels", "scores", "probabilities", "values"]
TaskName = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str
    label: str
    meaning: str
    aliases: tuple[str, ...] = ()
    score: Score
    needs: Needs
    interval: IntervalMethod
    is_error: bool = False
    lowest: float = 0.0
    highest: float = 1.0
    # Pooled metrics are computed over a whole repeat: on one small fold they are biased or undefined.
    pooled: bool = False
    depends_on_positive: bool = False
    # For a proportion, the number of rows that it is a share of.
    denominator: Callable[[Sample], float] | None = None
    # The single answer that scores best with no information.
    constant_answer: Literal["majority", "yes", "no", "mean", "median"]
    is_slow: bool = False  # scored one resample at a time

    @property
    def sign(self) -> int:
        """Multiply a difference by this so that positive means better."""
        if self.is_error:
            return -1
        return 1

    @property
    def is_relative(self) -> bool:
        """Return whether differences are judged as a share of the score, since it has no fixed scale."""
        return self.is_error or self.highest == inf

    @property
    def depends_on_balance(self) -> bool:
        """Return whether thinning one class at random would move it. Ranks, and rates within a class, do not."""
        is_by_class = self.name in ("recall", "recall_macro", "specificity", "balanced_accuracy", "gini", "ks")
        return self.needs != "values" and not is_by_class and not self.name.startswith("roc_auc")

    def of(self, truth: Array, predicted: Array, weights: Array | None = None) -> float:
        return float(self.score(truth, predicted, np.ones(len(truth)) if weights is None else weights))

    def constant_predictions(self, truth: Array, weights: Array | None = None, classes: int = 0) -> Array:
        weights = np.ones(len(truth)) if weights is None else weights
        if self.constant_answer in ("yes", "no"):
            return np.full(len(truth), self.constant_answer == "yes")
        if self.constant_answer == "median":
            order = np.argsort(truth)
            return np.full(len(truth), truth[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)])
        if self.constant_answer == "mean" and truth.dtype.kind != "i":
            return np.full(len(truth), np.average(truth, weights=weights))
        shares = np.bincount(truth, weights, minlength=classes) / weights.sum()
        if self.constant_answer == "mean":
            return np.tile(shares, (len(truth), 1))
        return np.full(len(truth), shares.argmax(), dtype=truth.dtype)
