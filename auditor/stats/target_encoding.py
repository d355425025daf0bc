"""Columns that hold the mean outcome of the rows that share their value, the scored rows included."""

import numpy as np

from auditor.stats.types import Array

_MIN_LEVELS = 5
# In the outcome's standard deviations. It lets through a rate that was rounded to three decimals.
_ROUNDING = 2e-3
# A row's own outcome must make up this share of its value, on average, to move a score.
_MIN_OWN_SHARE = 0.02
_LARGEST_SMALL_GROUP = 12


def is_mean_outcome(values: Array, truth: Array) -> bool:
    """Return whether each value is the mean outcome of its own rows, in groups small enough to matter."""
    outcome = truth.astype(float)
    tolerance = _ROUNDING * outcome.std()
    if not abs(values.mean() - outcome.mean()) < tolerance:  # this settles nearly every column, and any with gaps
        return False
    levels, level_of_row, sizes = np.unique(values, return_inverse=True, return_counts=True)
    means = np.bincount(level_of_row, outcome) / sizes
    if len(levels) < _MIN_LEVELS or np.abs(means - levels).max() > tolerance:
        return False
    if truth.dtype.kind == "b" and means[0] == 0 and means[-1] == 1:  # only small groups reach both ends
        sizes = np.minimum(sizes, _smallest_denominators(levels, tolerance))
    return bool(np.mean(1 / sizes[level_of_row]) >= _MIN_OWN_SHARE)


def _smallest_denominators(rates: Array, tolerance: float) -> Array:
    """Small groups often have the same rate, as 0 or 1/2, so the count of rows at a rate overstates their size."""
    sizes = np.arange(1, _LARGEST_SMALL_GROUP + 1)
    fits = np.abs(np.round(rates[:, None] * sizes) / sizes - rates[:, None]) <= tolerance
    return np.where(fits.any(axis=1), sizes[fits.argmax(axis=1)], np.inf)
