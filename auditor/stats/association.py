"""How strongly each column of a table goes with the outcome.

`truth` is boolean for two classes, integer for more, and float for a quantity.
"""

import numpy as np
from scipy.stats import rankdata

from auditor.stats.types import Array

_MAX_CELLS_TO_RANK = 500_000


def signals(truth: Array) -> Array:
    """Return the outcome as lines of numbers: one line, or one for each of several classes."""
    if truth.dtype.kind in "bf":
        return truth[None].astype(float)
    return np.asarray(np.unique(truth)[:, None] == truth, dtype=float)


def standardised(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    spread = np.sqrt(np.einsum("i...,i...->...", centred, centred) / len(values))
    return np.asarray(centred / np.where(spread > 1e-12 * np.abs(values[0]), spread, np.inf))


def correlations(values: Array, truth: Array) -> Array:
    """Return each column's correlation with each signal."""
    return np.asarray(standardised(signals(truth).T).T @ standardised(values) / len(truth))


def strength(correlation: Array, truth: Array) -> Array:
    """Fold the correlations with several classes into one figure, which ranks columns as the F-test does."""
    if len(correlation) == 1:
        return np.asarray(np.abs(correlation[0]))
    return np.asarray(np.sqrt((1 - signals(truth).mean(axis=1)) @ correlation**2))


def separation(values: Array, signal: Array) -> Array:
    """Return each column's AUC, whichever way it points; for a quantity, the size of its rank correlation."""
    if values.size > _MAX_CELLS_TO_RANK and values.shape[1] > 1:  # ranking takes several times its input's memory
        return np.concatenate([separation(half, signal) for half in np.array_split(values, 2, axis=1)])
    ranks = rankdata(values, axis=0)
    if not np.isin(signal, (0, 1)).all():
        return np.asarray(np.abs(correlations(ranks, rankdata(signal).astype(float))[0]))
    events = signal.sum()
    area = (signal @ ranks - events * (events + 1) / 2) / (events * (len(signal) - events))
    return np.asarray(np.maximum(area, 1 - area))


def filled(values: Array, medians_from: Array | None = None) -> Array:
    """Return the values with each gap filled by its column's median."""
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    source = values if medians_from is None else medians_from
    columns = gaps.any(axis=0) & ~np.isnan(source).all(axis=0)
    medians = np.zeros(values.shape[1])
    medians[columns] = np.nanmedian(source[:, columns], axis=0)
    return np.where(gaps, medians, values)
