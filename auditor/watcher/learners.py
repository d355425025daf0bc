"""Fits and predictions, of any library or of the author's own classes."""

from __future__ import annotations

import contextlib
import copy
import hashlib
import pickle
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .digests import add_digest
from .inference import column_names
from .rows import Rows, Site, length_of
from .state import Evaluation, Fit, Prediction, Watch

Function = Callable[..., Any]
_SECONDS_WORTH_KEEPING = 0.2  # a quicker fit is run again rather than loaded
_MAX_KEPT_BYTES = 1_000_000_000
_RESTORABLE = ("sklearn.", "xgboost.", "lightgbm.")  # all their fitted state is in their attributes
_FEATURES, _LABELS = ("X", "x", "data", "exog", "raw_documents", "dtrain", "train_set"), ("y", "Y", "labels")
_WATCHED_SETS = ("eval_set", "eval_X", "valid_sets", "evals", "validation_data", "X_val")
_QUIET_KEYWORDS = {"verbose", "plot", "silent"}


def argument(arguments: tuple[Any, ...], keywords: dict[str, Any], place: int, names: tuple[str, ...]) -> Any:
    if place < len(arguments):
        return arguments[place]
    return next((keywords[name] for name in names if name in keywords), None)


def kept(watch: Watch, value: Any) -> Any:
    """Return a copy that the script cannot change later, or None once too much is held."""
    shape = getattr(value, "shape", None) or (length_of(value) or 0,)
    watch.kept_bytes += 8 * int(getattr(value, "nnz", None) or np.prod(shape))
    if length_of(value) is None or not _make_room(watch):
        return None
    return value.copy() if hasattr(value, "copy") else np.asarray(value)


def _make_room(watch: Watch) -> bool:
    """The score that is claimed is usually a late one, so the earliest half of what is held makes way."""
    if watch.kept_bytes > _MAX_KEPT_BYTES:
        for fit in watch.fits[: len(watch.fits) // 2]:
            fit.features = fit.model = None
        for prediction in watch.predictions[: len(watch.predictions) // 2]:
            prediction.features = None
        watch.kept_bytes //= 2
    return watch.kept_bytes <= _MAX_KEPT_BYTES


def pickled(watch: Watch, value: Any) -> bytes | None:
    if not hasattr(value, "get_params") and type(value).__name__ != "Booster":
        return None
    with contextlib.suppress(Exception):  # such as a model that holds a lambda
        content = pickle.dumps(value, 4)
        watch.kept_bytes += len(content)
        return content
    return None


def new_fit(watch: Watch, site: Site, model: Any, rows: Rows | None, /, **details: Any) -> Fit:
    last = getattr(model, "best_estimator_", model)
    last = last.steps[-1][1] if isinstance(getattr(last, "steps", None), list) else last
    settings = {}
    with contextlib.suppress(Exception):
        settings = {name: repr(value) for name, value in last.get_params(deep=False).items()}
    fit = Fit(len(watch.fits), site, type(last).__name__, rows, settings=settings, **details)
    watch.fits.append(fit)
    return fit


def data_set(watch: Watch, site: Site, function: Function, *arguments: Any, **keywords: Any) -> Any:
    """Follow the making of a booster's DMatrix, Dataset or Pool, which hides what it holds."""
    result = function(*arguments, **keywords)
    features, labels = argument(arguments, keywords, 0, _FEATURES), argument(arguments, keywords, 1, ("label",))
    if (rows := watch.registry.get(features)) is not None:
        watch.registry.set(result, rows)
        watch.held[id(result)] = result, features, labels
    return result


def _opened(watch: Watch, model: Any, features: Any, labels: Any) -> tuple[Any, Any]:
    """Return the predictors and the outcome, also from inside a booster's data set or a model of statsmodels."""
    if id(features) in watch.held:
        return watch.held[id(features)][1:]
    rows = watch.registry.get(model)
    if rows is not None and hasattr(model, "exog") and len(model.endog) == len(rows.ids):
        return model.data.orig_exog, model.endog
    return features, labels


def _watched_rows(watch: Watch, given: Any) -> list[Any]:
    if isinstance(given, (list, tuple)) and watch.registry.get(given) is None:
        return [ids for each in given for ids in _watched_rows(watch, each)]
    rows = watch.registry.get(given)
    return [] if rows is None else [rows.ids]


def fit(watch: Watch, site: Site, method: Function, *arguments: Any, **keywords: Any) -> Any:
    """Follow `fit`, `fit_transform` and their kin, and a booster's `train` function."""
    model, key = getattr(method, "__self__", None), site.next_key()
    given = arguments if model is not None else arguments[1:]
    features, labels = argument(given, keywords, 0, _FEATURES), argument(given, keywords, 1, _LABELS)
    features, labels = _opened(watch, model, features, labels)
    labels = labels if length_of(labels) is not None else None
    inputs = watch.registry.get(features) or watch.registry.get(model)
    outcomes = watch.registry.get(labels)
    rows = inputs if outcomes is None else replace(inputs or outcomes, ids=outcomes.ids, steps=outcomes.steps)
    copies = kept(watch, features), kept(watch, labels)
    add_digest(watch, site, labels, is_fitted_to=True)
    result = _fit_or_restore(watch, key, method, arguments, keywords)
    extras = len(given) > 2 or bool(keywords.keys() - {*_FEATURES, *_LABELS, *_QUIET_KEYWORDS})
    made = new_fit(watch, site, result if model is None else model, rows, features=copies[0], labels=copies[1])
    made.is_supervised, made.is_selector, made.has_extras = labels is not None, hasattr(model, "get_support"), extras
    watched = _watched_rows(watch, [*given[3:], *(keywords.get(name) for name in _WATCHED_SETS)])
    made.stopped_on = np.concatenate(watched) if watched else None
    parts = getattr(model, "best_estimator_", None), getattr(result, "_results", None)
    for each in (model, result if length_of(result) is None else None, *parts):
        if each is not None:
            watch.fit_of[id(each)] = each, made
    if hasattr(model, "best_score_") and hasattr(model, "best_params_"):
        _note_search(watch, key, made, model)
    if inputs is not None and length_of(result) == len(inputs.ids):
        _note_transformed(watch, result, inputs, made)
    return result


def _fit_or_restore(watch: Watch, key: str, method: Function, arguments: Any, keywords: Any) -> Any:
    """A replay loads a slow fit whose estimator and inputs are what they were in the first run."""
    model, digest = getattr(method, "__self__", None), None
    if method.__name__ == "fit" and type(model).__module__.startswith(_RESTORABLE):
        with contextlib.suppress(Exception):
            digest = hashlib.sha256(pickle.dumps((model, arguments, keywords), 4)).hexdigest()
    if type(model).__module__.startswith(sys.modules["__main__"].__name__):
        return method(*arguments, **keywords)  # the author's own class, whose work is followed like any other
    with watch.in_library(key):
        earlier = watch.baseline.fits.get(key)
        if watch.is_replay and watch.job.get("reuses_fits") and earlier is not None and earlier[0] == digest:
            return _restored(model, pickle.loads(earlier[1]))
        started = time.perf_counter()
        result = method(*arguments, **keywords)
        is_worth_keeping = not watch.is_replay and time.perf_counter() - started > _SECONDS_WORTH_KEEPING
        if is_worth_keeping and digest and (content := pickled(watch, model)) is not None and _make_room(watch):
            watch.baseline.fits[key] = digest, content
    return result


def _restored(model: Any, saved: Any) -> Any:
    state = dict(vars(saved))
    # The script may hold a pipeline's steps under names of its own.
    for (_, step), (_, saved_step) in zip(getattr(model, "steps", ()), state.pop("steps", ())):
        if hasattr(step, "__dict__"):
            _restored(step, saved_step)
    vars(model).update(state)
    return model


def _note_search(watch: Watch, key: str, fit: Fit, search: Any) -> None:
    best = {name.rpartition("__")[2]: repr(value) for name, value in search.best_params_.items()}
    tried = getattr(search, "trials_", None) or search.cv_results_["params"]
    fit.search = {"name": type(search).__name__, "candidates": len(tried), "best": best}
    fit.model = pickled(watch, search)
    scorer = search.refit if isinstance(search.refit, str) else scorer_name(search.scoring)
    reported = {scorer: float(search.best_score_)}
    truth = np.ravel(np.asarray(fit.labels).tolist())
    watch.add_evaluation(Evaluation(key, fit.site, fit.rows, truth, [], reported, search=fit))


def scorer_name(scoring: Any) -> str:
    """Return the name of a scorer or of its metric function, or "score" for the model's own."""
    if isinstance(scoring, str):
        return scoring
    name = getattr(getattr(scoring, "_score_func", None), "__name__", "score")
    average = getattr(scoring, "_kwargs", {}).get("average", "binary")
    return name if average in ("binary", None) else f"{name}_{average}"


def _note_transformed(watch: Watch, result: Any, rows: Rows, fit: Fit | None) -> None:
    names = None if fit is not None and fit.name.endswith(("PCA", "SVD", "ICA")) else rows.names
    transforms = rows.transforms | ({fit.number} if fit is not None else set())
    watch.registry.set(result, replace(rows, names=column_names(result, names), transforms=transforms))


def fit_behind(watch: Watch, model: Any) -> Fit | None:
    return watch.fit_of.get(id(model), (None, None))[1]


def transform(watch: Watch, site: Site, method: Function, *arguments: Any, **keywords: Any) -> Any:
    rows = watch.registry.get(argument(arguments, keywords, 0, _FEATURES))
    result = method(*arguments, **keywords)
    if rows is not None and length_of(result) == len(rows.ids) and watch.registry.get(result) is None:
        _note_transformed(watch, result, rows, fit_behind(watch, method.__self__))  # type: ignore[attr-defined]
    return result


def new_prediction(watch: Watch, model: Any, features: Any) -> Rows | None:
    """Record that the model predicts these rows, and return the rows that its predictions have."""
    fit, rows = fit_behind(watch, model), watch.registry.get(features)
    if fit is not None and fit.model is None:
        fit.model = pickled(watch, model)
    watch.predictions.append(Prediction(fit, rows, kept(watch, _opened(watch, None, features, None)[0])))
    return None if rows is None else replace(rows, names=None, predictions=frozenset([len(watch.predictions) - 1]))


def predict(watch: Watch, site: Site, method: Function, *arguments: Any, **keywords: Any) -> Any:
    model = method.__self__  # type: ignore[attr-defined]
    features = argument(arguments, keywords, 0, _FEATURES)
    if features is None:
        features = model  # statsmodels then predicts its training rows
    if np.ndim(features) == 1 and type(model).__module__ == "__main__":
        return method(*arguments, **keywords)  # a model of the author's own that takes one row at a time
    rows = new_prediction(watch, model, features)
    with watch.in_library(site.next_key()):
        result = method(*arguments, **keywords)
    if rows is not None and length_of(result) == len(rows.ids):
        result = copy.copy(result) if watch.registry.get(result) is not None else result
        watch.registry.set(result, rows)
    return result
