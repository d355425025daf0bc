"""How well one column alone tells the outcome."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from auditor.stats.association import separation, signals
from auditor.stats.types import Array

_BEYOND_DOUBT = 1e-3  # for the best of all the columns
_PURE, _MIN_COVERAGE = 0.99, 0.5  # a mark may have a stray row, and must cover half of its class


def strength_by_chance(truth: Array, columns: int, units_per_row: float) -> float:
    """Return the strength that the best of this many columns of noise would hardly ever reach."""
    half_width = -ndtri(_BEYOND_DOUBT / 2 / columns) / np.sqrt(units_per_row)
    if truth.dtype.kind == "f":
        return float(half_width / np.sqrt(len(truth)))
    events = signals(truth).sum(axis=1).min()
    return float(0.5 + half_width * np.sqrt((len(truth) + 1) / (12 * events * (len(truth) - events))))


def strength_of_guess(guess: Array, line: Array) -> float:
    """A guess that points the wrong way is an artefact of leaving rows out, and no strength."""
    if np.cov(guess, line)[0, 1] > 0:
        return float(separation(guess[:, None], line)[0])
    return 0.0


def out_of_fold_guesses(values: "pd.Series[Any]", lines: Array, folds: Array) -> Array:
    """Guess each row's outcome from the rows of other folds that have the same value, or a similar one."""
    if values.dtype.kind in "iuf" and values.nunique() > len(values) / 5:
        values = values.rank() // max(10, len(values) // 100)
    codes = pd.factorize(values)[0] + 1
    guesses = np.empty(lines.shape)
    for fold in np.unique(folds):
        known, size = folds != fold, codes.max() + 1
        counts = np.bincount(codes[known], minlength=size)
        for line, guess in zip(lines, guesses, strict=True):
            means = (np.bincount(codes[known], line[known], size) + 0.1 * line.mean()) / (counts + 0.1)
            guess[~known] = means[codes[~known]]
    return guesses


def marks_only_the_rarer_class(marks: "pd.Series[Any]", truth: Array) -> bool:
    is_rare, flags = truth == (truth.mean() < 0.5), marks.to_numpy(dtype=bool, na_value=True)
    return any(
        side.any() and is_rare[side].mean() >= _PURE and side[is_rare].mean() >= _MIN_COVERAGE
        for side in (flags, ~flags)
    )
