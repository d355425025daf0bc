"""The ways in which people rank columns by fitting something to them."""

from functools import partial

import numpy as np
from sklearn import ensemble, feature_selection, linear_model

from auditor.evidence.rankings import Ranking
from auditor.stats.association import signals, standardised
from auditor.stats.types import Array

_TREES = 100
_DROPPED_EACH_ROUND = 0.15


def _is_quantity(truth: Array) -> bool:
    return truth.dtype.kind == "f"


def _mutual_information(values: Array, truth: Array, _: int) -> Array:
    measure = feature_selection.mutual_info_regression if _is_quantity(truth) else feature_selection.mutual_info_classif
    return np.asarray(measure(values, truth, random_state=0))


def _lasso(values: Array, truth: Array, count: int) -> Array:
    """Rank by the penalty at which a column enters, so that no penalty has to be guessed."""
    scaled, entries = standardised(values), []
    for signal in signals(truth):
        penalties, _, path = linear_model.lars_path(scaled, standardised(signal), method="lasso", max_iter=2 * count)
        entries.append(np.where(path != 0, penalties + 1e-9 * np.abs(path), 0).max(axis=1))
    return np.asarray(np.max(entries, axis=0))


def _weights(values: Array, truth: Array) -> Array:
    model = linear_model.Ridge() if _is_quantity(truth) else linear_model.LogisticRegression(max_iter=200)
    return np.asarray(np.abs(np.atleast_2d(model.fit(values, truth).coef_)).sum(axis=0))


def _coefficients(values: Array, truth: Array, _: int) -> Array:
    return _weights(standardised(values), truth)


def _elimination(values: Array, truth: Array, count: int) -> Array:
    scaled, left, merits = standardised(values), np.arange(values.shape[1]), np.zeros(values.shape[1])
    while len(left) > count:
        keep = len(left) - 1 if len(left) <= 2 * count else int(len(left) * (1 - _DROPPED_EACH_ROUND))
        left = left[np.argsort(-_weights(scaled[:, left], truth), kind="stable")[:keep]]
        merits[left] += 1
    return merits


def _forest(seed: int, values: Array, truth: Array, _: int) -> Array:
    kind = ensemble.RandomForestRegressor if _is_quantity(truth) else ensemble.RandomForestClassifier
    return np.asarray(kind(_TREES, max_features="sqrt", random_state=seed).fit(values, truth).feature_importances_)


_noisy = partial(Ranking, fits_a_model=True, is_noisy=True)
MODEL_BASED = (
    Ranking("lasso", _lasso, fits_a_model=True),
    _noisy("a linear model's weights", _coefficients),
    _noisy("recursive elimination", _elimination),
    _noisy("mutual information", _mutual_information),
    # With the author's own seed the very same trees are grown, and these are the two commonest.
    *(_noisy("a forest's importances", partial(_forest, seed)) for seed in (0, 42)),
)
