"""A score's truth and predictions as the audit codes them, and its value under a metric."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.inputs.claim import Claim
from auditor.inputs.limits import MAX_CLASSES
from auditor.inputs.scorers import read_metric, task_of_metric
from auditor.lineage.watched.scores import Score
from auditor.stats.metrics import Metric
from auditor.stats.types import Array
from auditor.tasks import BINARY, MULTICLASS, REGRESSION
from auditor.tasks.outcome import Outcome, label_key, read_outcome
from auditor.tasks.predictions import Predictions

# What a script goes on to compute from a curve, a table of counts, or its own arithmetic on predictions.
_IMPLIED = {
    "roc_curve": ("roc_auc",),
    "precision_recall_curve": ("average_precision",),
    "mean_squared_error": ("mse", "rmse"),
    "neg_mean_squared_error": ("mse", "rmse"),
    "score": ("accuracy", "r2"),
}
_BY_HAND = ("accuracy", "rmse", "mae", "mse", "r2")


@dataclass(frozen=True, eq=False)
class Reading:
    score: Score
    metric: Metric
    outcome: Outcome  # of all its evaluations' rows, in order
    folds: list[Predictions]  # one for each evaluation; none for a search's inner score

    @cached_property
    def truths(self) -> list[Array]:
        return np.split(self.outcome.truth, np.cumsum([len(each.truth) for each in self.score.evaluations])[:-1])

    @cached_property
    def reported(self) -> float | None:
        """The mean of what the script's own calls returned, where they were for this metric."""
        values = []
        for evaluation in self.score.evaluations:
            names = [name for name in evaluation.reported if self._is_name_of_metric(name)]
            values.append(evaluation.reported[names[0]] if names else np.nan)
        mean = float(np.mean(values))
        if not np.isfinite(mean):
            return None
        return abs(mean) if self.metric.is_error else mean

    @cached_property
    def fold_values(self) -> Array:
        pairs = zip(self.truths, self.folds, strict=False)
        return np.array([self.metric.of(truth, each.of_kind(self.metric.needs)) for truth, each in pairs])

    @cached_property
    def recomputed(self) -> list[float]:
        """The mean over its evaluations, and the root of their mean where that is another way to an RMSE."""
        values = self.fold_values
        if not np.isfinite(values).any():
            return []
        means = [float(np.nanmean(values))]
        if self.metric.name == "rmse":
            means.append(float(np.sqrt(np.mean(values**2))))
        return means

    @property
    def values(self) -> list[float]:
        return [each for each in (self.reported, *self.recomputed) if each is not None]

    @property
    def value(self) -> float:
        return self.values[0]

    def gives(self, claim: Claim) -> bool:
        return any(map(claim.matches, self.values))

    def _is_name_of_metric(self, name: str) -> bool:
        if name == "score":
            return self.metric.name == ("r2" if _is_of_a_quantity(self.score) else "accuracy")
        with contextlib.suppress(InputError):
            return read_metric(name, self.outcome.task).name == self.metric.name
        return False


def metrics_of(score: Score) -> list[str]:
    """Return the names of the metrics that the script computed, or may have gone on to compute."""
    names: list[str] = []
    for name in score.evaluations[0].reported:
        if name in _IMPLIED or np.isfinite(score.evaluations[0].reported[name]):
            names += _IMPLIED.get(name, [name])
    is_implied = not names or "score" in score.evaluations[0].reported
    if not is_implied:
        return names
    return [name for name in names or _BY_HAND if (name != "accuracy") == _is_of_a_quantity(score)]


def _is_of_a_quantity(score: Score) -> bool:
    first = score.evaluations[0]
    if first.truth.dtype.kind not in "iuf":
        return False
    if "Regressor" in score.model or "Classifier" in score.model:
        return "Regressor" in score.model
    if first.predicted:
        return first.predicted[0].ndim == 1 and bool((first.predicted[0] % 1 != 0).any())
    return not (score.fits and score.fits[0].classes) or score.model.startswith(("Ridge", "Lasso", "Elastic", "SVR"))


def read(score: Score, metric: str, positive: Any = None) -> Reading | None:
    """Return the reading under this metric, or None if the score's predictions cannot give it."""
    return next(readings(score, metric, positive), None)


def readings(score: Score, metric_name: str, positive: Any = None) -> Iterator[Reading]:
    """Yield a reading for each label that may be the event, the one that gives the script's own value first."""
    truths = [each.truth.argmax(axis=1) if each.truth.ndim == 2 else each.truth for each in score.evaluations]
    truth, found = pd.Series(np.concatenate(truths)), []
    classes = () if task_of_metric(metric_name) else _classes(score, truth)
    if len(classes) > MAX_CLASSES:
        return
    task = REGRESSION if not classes else BINARY if len(classes) == 2 else MULTICLASS
    with contextlib.suppress(InputError):  # such as a metric of another task, or rows of one class
        metric = read_metric(metric_name, task)
        for event in _events(classes, metric, positive) if task == BINARY else [None]:
            outcome = read_outcome(truth, task, classes, event, metric)
            folds = [coded(each.predicted, outcome) for each in score.evaluations if not score.is_inner]
            if all(each is not None and each.has(metric.needs) for each in folds):
                found.append(Reading(score, metric, outcome, list(filter(None, folds))))
    found = [each for each in found if each.values and _has_what_it_needs(each)]
    yield from sorted(found, key=lambda each: not np.isclose(each.value, each.values[-1]))


def _has_what_it_needs(reading: Reading) -> bool:
    """Scores alone give no calls, unless the script itself cut them."""
    if reading.metric.needs != "labels" or reading.score.is_inner:
        return True
    return any(_as_calls(each, reading.outcome) is not None for each in reading.score.evaluations[0].predicted)


def _classes(score: Score, truth: "pd.Series[Any]") -> tuple[Any, ...]:
    own = sorted(truth.unique().tolist())
    known = score.fits[0].classes if score.fits else []
    if set(map(label_key, own)) <= set(map(label_key, known)):
        return tuple(known)
    return tuple(own)


def _events(classes: tuple[Any, ...], metric: Metric, positive: Any) -> list[Any]:
    if positive is not None or not metric.depends_on_positive:
        return [positive]
    return list(classes[::-1])


def coded(predicted: list[Array], outcome: Outcome) -> Predictions | None:
    """Return what a script predicted, as calls, scores or both, or None if it is in no form that can be scored."""
    if not outcome.task.has_classes:
        if predicted[0].ndim != 1 or predicted[0].dtype.kind not in "biuf":
            return None
        return Predictions(predicted[0].astype(float), predicted[0].astype(float), None)
    calls, count = _as_calls(predicted[0], outcome), len(outcome.classes)
    if calls is not None and len(predicted) == 1:
        return Predictions(calls, calls.astype(float) if outcome.task.has_event else np.eye(count)[calls], None)
    scores = predicted[-1]
    if scores.dtype.kind not in "iuf" or scores.shape[1:] not in ([(), (2,)] if count == 2 else [(count,)]):
        return None
    are_risks = bool(((scores >= 0) & (scores <= 1)).all())
    if not outcome.task.has_event:
        return Predictions(scores.argmax(axis=1) if calls is None else calls, scores, scores if are_risks else None)
    scores = scores[:, 1] if scores.ndim == 2 else scores
    if outcome.positive != max(outcome.classes):  # scikit-learn scores the greater label
        scores = int(are_risks) - scores
    if calls is None:
        calls = scores > (0.5 if are_risks else 0)
    return Predictions(calls, scores, scores if are_risks else None)


def _as_calls(predicted: Array, outcome: Outcome) -> Array | None:
    def key(label: Any) -> str:
        return label_key(int(label) if isinstance(label, bool | np.bool_) else label)

    if predicted.ndim != 1:
        return None
    labels, codes = np.unique(predicted, return_inverse=True)
    positions = {key(label): position for position, label in enumerate(outcome.classes)}
    if len(labels) > len(positions) or not all(key(label) in positions for label in labels):
        return None
    return np.asarray(np.array([positions[key(label)] for label in labels])[codes].astype(outcome.truth.dtype))
