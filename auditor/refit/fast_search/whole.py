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


def fit(
    recipe: Any, rows: Rows, weights: Array | None = None, *, is_plain: bool = False, verify: bool = False
) -> Fitted:
    """Return a fitted copy of the recipe. `is_plain` leaves all of the work to scikit-learn."""
    model = call_model(clone, recipe)
    if weights is None and not is_plain:
        return _fit(model, rows, verify)
    rows = rows.for_step(recipe)
    keywords = {} if weights is None else {_weights_keyword(recipe): weights}
    call_model(model.fit, rows.train, rows.labels, **keywords)
    return Fitted(model, rows.test)


def _fit(model: Any, rows: Rows, verify: bool) -> Fitted:
    if is_plain_pipeline(model):
        for _, step in model.steps[:-1]:
            rows = pass_through(step, rows)
        return _fit(model.steps[-1][1], rows, verify)
    if (winner := best_settings(model, rows, verify=verify)) is not None:
        return _fit(call_model(model.estimator.set_params, **clone(winner, safe=False)), rows, verify)
    return fit_last(model, rows)


def _weights_keyword(recipe: Any) -> str:
    if isinstance(recipe, Pipeline):
        name, last = recipe.steps[-1]
        return f"{name}__{_weights_keyword(last)}"
    is_search = isinstance(recipe, GridSearchCV | RandomizedSearchCV)
    if is_search:
        return _weights_keyword(recipe.estimator)
    return "sample_weight"
