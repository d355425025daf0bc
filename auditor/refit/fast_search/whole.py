"""Fitting a whole recipe."""

from typing import Any

from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline

from auditor.estimators.calls import call_model
from auditor.estimators.introspection import is_plain_pipeline
from auditor.refit.fast_search.search import best_settings
from auditor.refit.fast_search.steps import Fitted, Rows, fit_last, pass_through
from auditor.stats.types import Array


def fit(recipe: Any, rows: Rows, weights: Array | None = None) -> Fitted:
    """Fit a copy of the recipe."""
    model = call_model(clone, recipe)
    if weights is None:
        return _fit(model, rows)
    rows = rows.for_step(recipe)
    call_model(model.fit, rows.train, rows.labels, **{_weights_keyword(recipe): weights})
    return Fitted(model, rows.test)


def _fit(model: Any, rows: Rows) -> Fitted:
    if is_plain_pipeline(model):
        for _, step in model.steps[:-1]:
            rows = pass_through(step, rows)
        return _fit(model.steps[-1][1], rows)
    if (winner := best_settings(model, rows)) is not None:
        return _fit(call_model(model.estimator.set_params, **clone(winner, safe=False)), rows)
    return fit_last(model, rows)


def _weights_keyword(recipe: Any) -> str:
    if isinstance(recipe, Pipeline):
        name, last = recipe.steps[-1]
        return f"{name}__{_weights_keyword(last)}"
    is_search = isinstance(recipe, GridSearchCV | RandomizedSearchCV)
    return _weights_keyword(recipe.estimator) if is_search else "sample_weight"
