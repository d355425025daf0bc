"""Comparisons of two sets of predictions on the same rows or folds."""

from math import inf, sqrt

import numpy as np
from scipy.optimize import brentq
from scipy.special import bdtr, stdtrit

from auditor.stats.auc import placements, variance_of
from auditor.stats.intervals import CROSS_VALIDATION_WIDENING
from auditor.stats.types import Array, Interval


def mcnemar_p(only_first_right: int, only_second_right: int) -> float:
    """The exact two-sided test of McNemar (1947) on the rows where two classifiers differ."""
    discordant = only_first_right + only_second_right
    return min(1.0, 2 * float(bdtr(min(only_first_right, only_second_right), discordant, 0.5)))


def nadeau_bengio(differences: Array, test_to_train: float, *, level: float, widening: float = 1.0) -> Interval:
    """The interval of Nadeau and Bengio (2003) for a mean over folds whose training rows overlap."""
    folds, mean = len(differences), float(np.mean(differences))
    error = sqrt((1 / folds + test_to_train) * float(np.var(differences, ddof=1)))
    reach = widening * float(stdtrit(folds - 1, 0.5 + level / 2)) * error
    return Interval(mean - reach, mean + reach)


def delong_error(truth: Array, first: Array, second: Array) -> float:
    """The standard error of the difference between two AUCs on the same rows."""
    (events, others), (their_events, their_others) = placements(truth, first), placements(truth, second)
    if min(len(events), len(others)) > 1:
        return sqrt(variance_of((events - their_events, others - their_others)))
    return 1.0


def tango(only_first_right: int, only_second_right: int, rows: int, *, z: float) -> Interval:
    """The score interval of Tango (1998) for the difference between two proportions on the same rows."""
    gained, lost = only_first_right, only_second_right
    observed = (gained - lost) / rows

    def excess(difference: float) -> float:
        linear = -gained - lost + (2 * rows - gained + lost) * difference
        lost_share = (sqrt(max(0, linear**2 + 8 * rows * lost * difference * (1 - difference))) - linear) / (4 * rows)
        variance = rows * (2 * lost_share + difference * (1 - difference))
        return abs(gained - lost - rows * difference) - z * sqrt(max(0, variance))

    low, high = (end if observed == end else float(brentq(excess, observed + end * 1e-12, end)) for end in (-1.0, 1.0))
    return Interval(low, high)


def fold_half_width(differences: Array, folds: int, level: float) -> float:
    """Return the half-width of the interval of a mean difference over folds: Nadeau and Bengio's, widened."""
    defined = differences[np.isfinite(differences)]
    if len(defined) < 2:
        return inf
    return nadeau_bengio(defined, 1 / max(1, folds - 1), level=level, widening=CROSS_VALIDATION_WIDENING).half_width
