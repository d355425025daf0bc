"""The least sample on which to validate a model of a binary outcome (Riley and others, 2021). Widths are full ones."""

from bisect import bisect_left
from math import asinh, ceil, sqrt

import numpy as np
from scipy.special import expit, logit, ndtri

from auditor.stats.auc import newcombe_variance

_Z = 1.96
# The share of rows, mean and standard deviation of each normal part of the model's log odds.
Mixture = list[tuple[float, float, float]]


def log_odds_from_auc(auc: float, prevalence: float) -> Mixture:
    variance, centre = 2 * float(ndtri(auc)) ** 2, float(logit(prevalence))
    return [
        (prevalence, centre + variance / 2, sqrt(variance)),
        (1 - prevalence, centre - variance / 2, sqrt(variance)),
    ]


def rows_for_event_ratio(prevalence: float, width: float) -> int:
    """For the ratio of observed to expected events."""
    return ceil((1 - prevalence) / (prevalence * (asinh(width / 2) / _Z) ** 2))


def rows_for_slope(log_odds: Mixture, width: float) -> int:
    """For the calibration slope, from the Fisher information of one row."""
    grid = np.linspace(-9, 9, 2001)
    values = np.concatenate([mean + sd * grid for _, mean, sd in log_odds])
    weights = np.concatenate([share * np.exp(-(grid**2) / 2) for share, _, _ in log_odds])
    information = weights / weights.sum() * expit(values) * expit(-values)
    level, cross, slope = (float(information @ values**power) for power in range(3))
    return ceil(level / ((width / 2 / _Z) ** 2 * (level * slope - cross**2)))


def rows_for_auc(auc: float, prevalence: float, width: float, *, z: float = _Z) -> int:
    def is_enough(rows: int) -> bool:
        return 2 * z * sqrt(newcombe_variance(auc, rows * prevalence, rows * (1 - prevalence))) <= width

    sizes = range(4, 10**12)
    return sizes[min(bisect_left(sizes, True, key=is_enough), len(sizes) - 1)]
