"""The ways in which people rank columns by fitting something to them."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble, feature_selection, linear_model
from sklearn.base import clone

from auditor.estimators.calls import call_model
from auditor.refit.rankings import Ranking
from auditor.stats.association import signals, standardised
from auditor.stats.types import Array

_TREES = 100  # scikit-learn's default, which most authors keep
_DROPPED_EACH_ROUND = 0.15


def _is_continuous(truth: Array) -> bool:
    return truth.dtype.kind == "f"


def _mutual_information(values: Array, truth: Array, _: int) -> Array:
    if _is_continuous(truth):
        measure = feature_selection.mutual_info_regression
    else:
        measure = feature_selection.mutual_info_classif
    return np.asarray(measure(values, truth, random_state=0))


def _lasso(values: Array, truth: Array, count: int) -> Array:
    """Rank by the penalty at which a column enters, so that no penalty has to be guessed."""
    scaled, entries = standardised(values), []
    for signal in signals(truth):
        penalties, _, path = linear_model.lars_path(scaled, standardised(signal), method="lasso", max_iter=2 * count)
        entries.append(np.where(path != 0, penalties + 1e-9 * np.abs(path), 0).max(axis=1))
    return np.asarray(np.max(entries, axis=0))


def _weights(values: Array, truth: Array) -> Array:
    if _is_continuous(truth):
        model = linear_model.Ridge()
    else:
        model = linear_model.LogisticRegression(max_iter=200)
    return np.asarray(np.abs(np.atleast_2d(model.fit(values, truth).coef_)).sum(axis=0))


def _coefficients(values: Array, truth: Array, _: int) -> Array:
    return _weights(standardised(values), truth)


def _elimination(values: Array, truth: Array, count: int) -> Array:
    scaled, left, merits = standardised(values), np.arange(values.shape[1]), np.zeros(values.shape[1])
    while len(left) > count:
        if len(left) <= 2 * count:
            keep = len(left) - 1
        else:
            keep = int(len(left) * (1 - _DROPPED_EACH_ROUND))
        left = left[np.argsort(-_weights(scaled[:, left], truth), kind="stable")[:keep]]
        merits[left] += 1
    return merits


def _forward(values: Array, truth: Array, count: int) -> Array:
    """Add, one at a time, the column that most improves a least-squares fit. The rest rank by what they would add."""
    columns, residuals = standardised(values), standardised(signals(truth).T)
    entered: list[int] = []
    for _ in range(count + 1):
        lengths = np.einsum("ij,ij->j", columns, columns)
        gains = ((residuals.T @ columns) ** 2).sum(axis=0) / np.where(lengths > 1e-8, lengths, np.inf)
        best = int(gains.argmax())
        if len(entered) == count or gains[best] <= 0:
            break
        entered.append(best)
        direction = columns[:, best] / np.sqrt(lengths[best])
        columns, residuals = (each - np.outer(direction, direction @ each) for each in (columns, residuals))
    gains[entered] = gains.max() + np.arange(len(entered), 0, -1)
    return np.asarray(gains)


def _own_importances(recipe: Any, values: Array, truth: Array, _: int) -> Array:
    labels = truth if _is_continuous(truth) else truth.astype(int)
    return np.asarray(call_model(clone(recipe).fit, values, labels).feature_importances_, dtype=float)


def by_own_importances(recipe: Any) -> Ranking:
    """Return the ranking of an author who fitted the same trees to every column, and kept the most important."""
    return _noisy("the model's own importances", partial(_own_importances, recipe))


def _forest(seed: int, values: Array, truth: Array, _: int) -> Array:
    if _is_continuous(truth):
        kind = ensemble.RandomForestRegressor
    else:
        kind = ensemble.RandomForestClassifier
    return np.asarray(kind(_TREES, max_features="sqrt", random_state=seed).fit(values, truth).feature_importances_)


_noisy = partial(Ranking, fits_a_model=True, is_noisy=True)
MODEL_BASED = (
    Ranking("lasso", _lasso, fits_a_model=True),
    _noisy("a linear model's weights", _coefficients),
    _noisy("recursive elimination", _elimination),
    _noisy("forward selection", _forward),
    _noisy("mutual information", _mutual_information),
    # With the author's own seed the very same trees are grown, and these are the two commonest.
    *(_noisy("a forest's importances", partial(_forest, seed)) for seed in (0, 42)),
)
