"""Scores: metric functions, `score` methods, cross-validation, and arithmetic on predictions and the truth."""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from . import learners, replay
from .rows import UNKNOWN, Rows, Site, length_of, take
from .state import Evaluation, Prediction, Watch

Function = Callable[..., Any]
_COMPARISONS = {"Eq", "NotEq", "Sub", "equal", "eq", "ne", "crosstab", "subtract", "sub"}
_MIN_ROWS = 5


def _array(value: Any) -> Any:
    values = np.array(value.detach() if hasattr(value, "detach") else value)
    if values.dtype.kind == "O":
        values = np.array(values.tolist())
    return values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values


def _evaluate(
    watch: Watch,
    site: Site,
    truth: Any,
    predicted: list[Any],
    rows: Rows | None,
    reported: dict[str, float],
    *,
    is_swapped: bool = False,
) -> None:
    """`rows` are those of the predictions. Either they or the truth's may be unknown."""
    own = watch.registry.get(truth)
    if own is not None and (own.ids != UNKNOWN).all():
        flags = rows or own
        if len(flags.ids) == len(own.ids) and not np.isin(flags.ids, own.ids).any():
            replay.rename_rows(watch, flags, own.ids)
        rows = replace(own, predictions=flags.predictions, transforms=flags.transforms)
    if rows is not None and not rows.predictions and len(np.unique(_array(predicted[0]))) > 1:
        rows = replace(rows, predictions=_predictions_of(watch, rows))
    name = own.names[0] if own is not None and own.names else None
    watch.add_evaluation(
        Evaluation(
            site.next_key(),
            site,
            rows,
            _array(truth),
            list(map(_array, predicted)),
            reported,
            name,
            is_swapped=is_swapped,
        )
    )


def _predictions_of(watch: Watch, rows: Rows) -> frozenset[int]:
    """Predictions that were copied one by one are taken to be the latest ones for the same rows."""
    for number in reversed(range(len(watch.predictions))):
        if (own := watch.predictions[number].rows) is not None and np.array_equal(own.ids, rows.ids):
            return frozenset([number])
    return frozenset()


def metric(watch: Watch, site: Site, function: Function, *arguments: Any, **keywords: Any) -> Any:
    result = function(*arguments, **keywords)
    truth, predicted, *_ = *(each for each in (*arguments, *keywords.values()) if each is not None), None, None
    if hasattr(truth, "predict") and len(arguments) > 2:
        return _score_of_model(watch, site, arguments[0], arguments[1], arguments[2], "score", result)
    if length_of(truth) is None or length_of(truth) != length_of(predicted):
        return result
    first, second = watch.registry.get(truth), watch.registry.get(predicted)
    if keywords.get("y_true") is predicted:
        truth, predicted, first, second = predicted, truth, second, first
    is_swapped = bool(first and first.predictions and not (second and second.predictions))
    if is_swapped:
        truth, predicted, second = predicted, truth, first
    name, average = function.__name__, keywords.get("average") or "binary"
    if name == "mean_squared_error" and keywords.get("squared") is False:
        name = "rmse"
    elif average != "binary" and name != "roc_auc_score":
        name = f"{name}_{average}"
    reported = {name: float(result) if isinstance(result, Real) else np.nan}
    _evaluate(watch, site, truth, [predicted], second, reported, is_swapped=is_swapped)
    return result


def note_comparison(watch: Watch, site: Site, operands: list[tuple[Any, Rows]], result: Any) -> None:
    """`predicted == truth` and `truth - predicted` are the beginnings of a score."""
    if site.name not in _COMPARISONS or len(operands) != 2:
        return
    (truth, first), (predicted, second) = sorted(operands, key=lambda each: bool(each[1].predictions))
    is_pair = second.predictions and not first.predictions and np.array_equal(first.ids, second.ids)
    if is_pair and len(first.ids) >= _MIN_ROWS and length_of(result) is not None and _array(truth).ndim == 1:
        _evaluate(watch, site, truth, [predicted], second, {})


def _outputs(model: Any, features: Any) -> list[Any]:
    """Return the model's calls, and its scores if it has any."""
    outputs = [model.predict(features)]
    for name in ("predict_proba", "decision_function"):
        with contextlib.suppress(Exception):  # a pipeline has the method even where its last step lacks it
            return [*outputs, getattr(model, name)(features)]
    return outputs


def score_method(watch: Watch, site: Site, method: Function, *arguments: Any, **keywords: Any) -> Any:
    model, result = method.__self__, method(*arguments, **keywords)  # type: ignore[attr-defined]
    features, truth = (learners.argument(arguments, keywords, *each) for each in ((0, ("X", "x")), (1, ("y",))))
    if length_of(truth) is None or not hasattr(model, "predict"):
        return result
    name = learners.scorer_name(getattr(model, "scoring", None)) if hasattr(model, "best_score_") else "score"
    return _score_of_model(watch, site, model, features, truth, name, result)


def _score_of_model(watch: Watch, site: Site, model: Any, features: Any, truth: Any, name: str, result: Any) -> Any:
    rows = learners.new_prediction(watch, model, features)
    with watch.in_library(f"{site.key}@{site.runs}"):
        outputs = _outputs(model, features)
    _evaluate(watch, site, truth, outputs, rows, {name: float(result) if isinstance(result, Real) else np.nan})
    return result


def cross_validate(watch: Watch, site: Site, function: Function, *arguments: Any, **keywords: Any) -> Any:
    """Run `cross_val_score`, `cross_validate` or `cross_val_predict` on known folds, and record each fold."""
    selection, is_classifier = sys.modules["sklearn.model_selection"], sys.modules["sklearn.base"].is_classifier
    given = dict(inspect.signature(function).bind(*arguments, **keywords).arguments)
    model, features, labels = given["estimator"], given["X"], given.get("y")
    if labels is None:
        return function(*arguments, **keywords)
    splitter = selection.check_cv(given.get("cv"), labels, classifier=is_classifier(model))
    pairs = replay.folds(watch, site, lambda: splitter.split(features, labels, given.pop("groups", None)), features)
    batch = site.next_key()
    inputs, outcomes = watch.registry.get(features), watch.registry.get(labels)
    rows = inputs if outcomes is None else replace(inputs or outcomes, ids=outcomes.ids, steps=outcomes.steps)
    details = {"features": learners.kept(watch, features), "labels": learners.kept(watch, labels), "is_fold": True}
    details |= {"model": learners.pickled(watch, model), "has_extras": bool(given.get("params"))}

    def predicted_rows(train: Any, test: Any) -> Rows | None:
        fit = learners.new_fit(watch, site, model, rows and replace(rows, ids=rows.ids[train]), **details)
        fit.is_supervised = True
        watch.predictions.append(Prediction(fit, rows and replace(rows, ids=rows.ids[test]), rows))
        return rows and replace(rows, ids=rows.ids[test], predictions=frozenset([len(watch.predictions) - 1]))

    if function.__name__ == "cross_val_predict":
        with watch.in_library(batch):
            result = function(**(given | {"cv": pairs}))
        first = len(watch.predictions)
        for pair in pairs:
            predicted_rows(*pair)
        if rows is not None:
            watch.registry.set(result, replace(rows, predictions=frozenset(range(first, len(watch.predictions)))))
        return result

    folds = []
    name = outcomes.names[0] if outcomes is not None and outcomes.names else None
    wanted, _, only = (watch.job.get("stop_at") or "").partition("/")
    for number, (train, test) in enumerate(pairs):
        if wanted == batch and str(number) != only:
            continue  # a replay needs one fold, and stops there
        with watch.in_library(f"{batch}/{number}"):
            folds.append(
                fold := selection.cross_validate(**(given | {"cv": [(train, test)], "return_estimator": True}))
            )
            outputs = _outputs(fold["estimator"][0], take(features, test))
        scores = {key[5:]: float(fold[key][0]) for key in fold if key.startswith("test_")}
        if "score" in scores:
            scores = {learners.scorer_name(given.get("scoring")): scores["score"]}
        truth, outputs = _array(take(labels, test)), list(map(_array, outputs))
        watch.add_evaluation(
            Evaluation(f"{batch}/{number}", site, predicted_rows(train, test), truth, outputs, scores, name, batch)
        )
    return _joined(folds, function.__name__, keeps_models=given.get("return_estimator", False))


def _joined(folds: list[dict[str, Any]], name: str, *, keeps_models: bool) -> Any:
    """Return what the function would have, from the results of its folds."""
    result: dict[str, Any] = {}
    for key, first in folds[0].items():
        if key == "indices":
            result[key] = {side: tuple(each[key][side][0] for each in folds) for side in first}
        elif key != "estimator":
            result[key] = np.concatenate([each[key] for each in folds])
        elif keeps_models:
            result[key] = [each[key][0] for each in folds]
    return result["test_score"] if name == "cross_val_score" else result
