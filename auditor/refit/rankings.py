"""The ways in which people rank columns by their link to the outcome, one column at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from auditor.stats.association import correlations, filled, signals, strength
from auditor.stats.types import Array


@dataclass(frozen=True)
class Ranking:
    """`merit(values, truth, count)` is higher for a column that would sooner be among the `count` kept."""

    name: str
    merit: Callable[[Array, Array, int], Array]
    kinds: str = "bif"  # the outcomes that it suits, as numpy kinds of their truth
    # Whether it skips missing cells, as pandas does; otherwise they are filled with the median.
    skips_gaps: bool = False
    fits_a_model: bool = False
    is_noisy: bool = False  # half of the rows rank far worse than all of them do

    def merits(self, values: Array, truth: Array, count: int) -> Array:
        with np.errstate(all="ignore"):
            merits = self.merit(values if self.skips_gaps else filled(values), truth, count)
        return np.asarray(np.nan_to_num(merits, nan=-np.inf, posinf=np.inf, neginf=-np.inf).round(11))

    def top(self, values: Array, truth: Array, count: int) -> Array:
        return np.argsort(-self.merits(values, truth, count), kind="stable")[:count]


def _f_test(values: Array, truth: Array, _: int) -> Array:
    return strength(correlations(values, truth), truth)


def _pairwise_correlation(values: Array, truth: Array, _: int) -> Array:
    present, outcome = ~np.isnan(values), truth.astype(float)
    rows = present.sum(axis=0)
    centred = np.where(present, values - np.nansum(values, axis=0) / rows, 0)
    squares = outcome**2 @ present - (outcome @ present) ** 2 / rows
    return np.asarray(np.abs(outcome @ centred) / np.sqrt((centred**2).sum(axis=0) * squares))


def _welch(values: Array, truth: Array, _: int) -> Array:
    events, others = values[truth], values[~truth]
    error = np.sqrt(events.var(axis=0, ddof=1) / len(events) + others.var(axis=0, ddof=1) / len(others))
    return np.asarray(np.abs(events.mean(axis=0) - others.mean(axis=0)) / error)


def _chi_squared(values: Array, truth: Array, _: int) -> Array:
    # The statistic needs counts, so people shift columns that go below zero into the range 0 to 1.
    if (values < 0).any():
        values = (values - values.min(axis=0)) / np.ptp(values, axis=0)
    classes = signals(truth.astype(int))
    expected = np.outer(classes.mean(axis=1), values.sum(axis=0))
    return np.asarray(((classes @ values - expected) ** 2 / expected).sum(axis=0))


def _rank_correlation(values: Array, truth: Array, count: int) -> Array:
    return _f_test(rankdata(values, axis=0), rankdata(truth).astype(float) if truth.dtype.kind == "f" else truth, count)


def _signed_correlation(values: Array, truth: Array, _: int) -> Array:
    return np.asarray(correlations(values, truth)[0])


UNIVARIATE = (
    Ranking("F-test or correlation", _f_test),
    Ranking("correlation on the cells present", _pairwise_correlation, skips_gaps=True),
    Ranking("Welch's t-test", _welch, "b"),
    Ranking("rank test", _rank_correlation),
    Ranking("chi-squared", _chi_squared, "bi"),
    Ranking("signed correlation", _signed_correlation, "bf"),
)
