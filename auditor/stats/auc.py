"""The variance of an AUC, and its intervals."""

from math import sqrt

import numpy as np
from scipy.special import expit, logit

from auditor.stats.types import Array, Interval


def _share_below(values: Array, others: Array) -> Array:
    ordered = np.sort(others)
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / (2 * len(others))


def placements(truth: Array, scores: Array) -> tuple[Array, Array]:
    """Return the share of the other class that each event outranks, and that each other row does."""
    return _share_below(scores[truth], scores[~truth]), _share_below(scores[~truth], scores[truth])


def variance_of(placed: tuple[Array, Array]) -> float:
    if min(map(len, placed)) > 1:
        return float(sum(side.var(ddof=1) / len(side) for side in placed))
    return 0.0


def delong_variance(truth: Array, scores: Array) -> float:
    """The variance of DeLong, DeLong and Clarke-Pearson (1988); zero if a class has one row."""
    return variance_of(placements(truth, scores))


def logit_interval(auc: float, variance: float, *, z: float) -> Interval:
    reach = z * sqrt(variance) / (auc * (1 - auc))
    return Interval(float(expit(logit(auc) - reach)), float(expit(logit(auc) + reach)))


def newcombe_variance(auc: float, positives: float, negatives: float) -> float:
    """The variance that Newcombe (2006) expects of an AUC from the class sizes alone."""
    weight = (positives + negatives) / 2 - 1
    return auc * (1 - auc) * (1 + weight * ((1 - auc) / (2 - auc) + auc / (1 + auc))) / (positives * negatives)


def newcombe_interval(auc: float, positives: float, negatives: float, *, z: float) -> Interval:
    """Every true AUC that lies within z of its own standard errors of the observed one."""

    def excess(true: float) -> float:
        return abs(true - auc) - z * sqrt(newcombe_variance(true, positives, negatives))

    from scipy.optimize import brentq  # slow to import, and `plan` seldom needs it

    # At exactly 0 or 1 the observed value is itself a root, so start just inside.
    inside = min(max(auc, 1e-14), 1 - 1e-14)
    low = brentq(excess, 0, inside) if auc > 0 else 0.0
    high = brentq(excess, inside, 1) if auc < 1 else 1.0
    return Interval(float(low), float(high))
