"""The interval that suits each kind of score.

Each method takes one prediction for every row, once for each repeat of the cross-validation.
Variances are averaged over repeats and never divided by them: repeats reuse the same rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import hypot

import numpy as np

from auditor.stats import auc, bootstrap
from auditor.stats.proportion import wilson
from auditor.stats.types import Array, Interval, IntervalAtZ, Score

# Folds share training rows, so their errors are correlated. Calibrated by benchmarks/interval_coverage.py.
CROSS_VALIDATION_WIDENING = 1.2
# Repeats differ little in their spread, so more of them would only cost time.
_REPEATS_TO_RESAMPLE = 3


@dataclass(frozen=True)
class Sample:
    """The scored rows: `predicted` has one line for each repeat, and `value` is their score."""

    truth: Array
    predicted: Array
    value: float
    seed: int = 0
    weights: Array | None = None

    def unweighted(self) -> "Sample":
        return replace(self, weights=None)

    def scores(self, score: Score, weights: Array) -> Array:
        """Return the score of each of the first few repeats under each line of weights."""
        if self.weights is not None:
            weights = weights * self.weights
        return np.array([score(self.truth, line, weights) for line in self.predicted[:_REPEATS_TO_RESAMPLE]])


@dataclass(frozen=True)
class IntervalMethod:
    name: str
    spread: Callable[[Sample], IntervalAtZ]


def wilson_on(rows: Callable[[Sample], float]) -> IntervalMethod:
    """Wilson's interval for a proportion, on the proportion's own denominator."""
    return IntervalMethod("Wilson interval", lambda sample: lambda z: wilson(sample.value, rows(sample), z=z))


def _delong(sample: Sample) -> IntervalAtZ:
    variance = float(np.mean([auc.delong_variance(sample.truth, scores) for scores in sample.predicted]))
    if variance > 1e-20 and 0 < sample.value < 1:
        return lambda z: auc.logit_interval(sample.value, variance, z=z)
    positives = int(sample.truth.sum())
    return lambda z: auc.newcombe_interval(sample.value, positives, len(sample.truth) - positives, z=z)


def _f1(sample: Sample) -> IntervalAtZ:
    # F1 = 2J / (1 + J), where J is a plain proportion: hits among rows that are events or are called so.
    rows = float((sample.predicted | sample.truth).sum(axis=1).mean())
    share = sample.value / (2 - sample.value)
    return lambda z: Interval(*(2 * end / (1 + end) for end in wilson(share, rows, z=z)))


def _mean_of_two_rates(sample: Sample) -> IntervalAtZ:
    right = sample.predicted == sample.truth
    rates = [(float(right[:, rows].mean()), int(rows.sum())) for rows in (sample.truth, ~sample.truth)]

    def at(z: float) -> Interval:
        ends = [(rate, wilson(rate, rows, z=z)) for rate, rows in rates]
        below = hypot(*(rate - end.low for rate, end in ends)) / 2
        above = hypot(*(end.high - rate for rate, end in ends)) / 2
        return Interval(max(0.0, sample.value - below), min(1.0, sample.value + above))

    return at


def bootstrap_of(score: Score, *, lowest: float = 0.0, highest: float, is_slow: bool = False) -> IntervalMethod:
    def spread(sample: Sample) -> IntervalAtZ:
        moved = bootstrap.deviations(
            lambda weights: sample.scores(score, weights),
            len(sample.truth),
            seed=sample.seed,
            is_slow=is_slow,
        )
        unbounded = bootstrap.percentile_spread(sample.value, moved)
        return lambda z: Interval(max(lowest, unbounded(z).low), min(highest, unbounded(z).high))

    return IntervalMethod("bootstrap of rows", spread)


def no_narrower_than(method: IntervalMethod, floor: IntervalMethod) -> IntervalMethod:
    """Use `floor` where it is the wider: resampling a few rows that are all right shows too little spread."""

    def spread(sample: Sample) -> IntervalAtZ:
        spreads = method.spread(sample), floor.spread(sample)
        return lambda z: max((each(z) for each in spreads), key=lambda interval: interval.half_width)

    return IntervalMethod(f"{method.name} or {floor.name}, whichever is wider", spread)


DELONG = IntervalMethod("DeLong interval on the logit scale", _delong)
WILSON_FOR_F1 = IntervalMethod("Wilson interval, transformed to F1", _f1)
WILSON_FOR_TWO_RATES = IntervalMethod("Wilson intervals of the two classes, combined", _mean_of_two_rates)
