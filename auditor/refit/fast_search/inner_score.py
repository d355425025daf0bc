"""A candidate's score on an inner fold. A scorer's own checks outlast a small fit, so the usual metrics skip them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import ClassifierMixin, RegressorMixin

from auditor.estimators.calls import call_model
from auditor.refit.fast_search.steps import Fitted
from auditor.stats.metrics import Metric, find_metric
from auditor.stats.types import Array
from auditor.tasks import BINARY, REGRESSION

OWN_SCORE = "the model's own"
_EXACT: dict[str, Callable[[Array, Array], Any]] = {
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "neg_brier_score": metrics.brier_score_loss,
    "neg_log_loss": metrics.log_loss,
    "r2": metrics.r2_score,
    "neg_mean_squared_error": metrics.mean_squared_error,
    "neg_root_mean_squared_error": metrics.root_mean_squared_error,
    "neg_mean_absolute_error": metrics.mean_absolute_error,
}
_OF_CONTINUOUS = ("r2", "neg_mean", "neg_root")
_EITHER_WAY_ROUND = ("roc_auc", "balanced_accuracy", "neg_log_loss")
# Libraries clip risks nearer to 0 or 1 than this in different ways.
_MIN_RISK = 1e-6


@dataclass(frozen=True)
class InnerScore:
    value: float
    # Near ties are settled by scikit-learn's own arithmetic, since its last bit picks the winner.
    recompute: Callable[[], float] | None = None

    @property
    def exact(self) -> float:
        if self.recompute is None:
            return self.value
        return self.recompute()


def is_standard(scorer: Any) -> bool:
    """A standard scorer needs only predictions. Any other is owed the whole model and the rows as they came."""
    return isinstance(scorer, str) or type(scorer).__module__ == "sklearn.metrics._scorer"


def needs_probabilities(scorer: Any) -> bool:
    return not isinstance(scorer, str) or any(word in scorer for word in ("log_loss", "brier", "_ov"))


def ceiling(scorer: Any) -> float:
    """Return a score that no fold can exceed."""
    if not isinstance(scorer, str) or scorer == OWN_SCORE or "likelihood" in scorer or "mutual_info" in scorer:
        return inf
    if scorer.startswith(("neg_", "max_")):
        return 0.0
    return 1.0


def named_as(scorer: Any, model: Any) -> Any:
    """Name the model's own score, where it is the usual one."""
    if scorer != OWN_SCORE:
        return scorer
    method = getattr(getattr(model, "score", None), "__func__", None)
    if method is ClassifierMixin.score:
        return "accuracy"
    if method is RegressorMixin.score:
        return "r2"
    return scorer


def score(scorer: Any, fitted: Fitted, labels: Array) -> InnerScore:
    model, features, scorer = fitted.model, fitted.test, named_as(scorer, fitted.model)
    if scorer == OWN_SCORE:
        return InnerScore(float(call_model(model.score, features, labels)))
    if scorer == "accuracy" and hasattr(model, "classes_"):
        return InnerScore(float(np.mean(np.ravel(call_model(model.predict, features)) == labels)))
    if isinstance(scorer, str) and scorer in _EXACT and (quick := _quickly(scorer, fitted, labels)):
        return quick
    return InnerScore(float(call_model(metrics.get_scorer(scorer), model, features, labels)))


def _quickly(name: str, fitted: Fitted, labels: Array) -> InnerScore | None:
    """Return None in any corner, where only the scorer itself knows what it would say."""
    model, is_continuous = fitted.model, name.startswith(_OF_CONTINUOUS)
    metric, classes = (
        find_metric(name, (REGRESSION if is_continuous else BINARY).metrics),
        list(getattr(model, "classes_", ())),
    )
    assert metric is not None
    if is_continuous:
        truth, predicted = labels, np.ravel(call_model(model.predict, fitted.test))
    elif len(classes) == 2 and (name in _EITHER_WAY_ROUND or classes == [0, 1]):
        truth, predicted = labels == classes[1], _of_second_class(metric, fitted, classes[1])
    else:
        return None
    is_extreme = name == "neg_log_loss" and min(predicted.min(), 1 - predicted.max()) < _MIN_RISK
    if is_extreme or truth.dtype.kind not in "biuf" or truth.min() == truth.max() or not np.isfinite(predicted).all():
        return None
    value = metric.sign * metric.of(truth, predicted)
    if np.isfinite(value):
        return InnerScore(value, partial(_exactly, name, metric, truth, predicted))
    return None


def _of_second_class(metric: Metric, fitted: Fitted, label: Any) -> Array:
    model, features = fitted.model, fitted.test
    if metric.needs == "labels":
        return np.asarray(np.ravel(call_model(model.predict, features)) == label)
    if metric.needs == "scores" and hasattr(model, "decision_function"):
        return np.ravel(call_model(model.decision_function, features))
    return np.asarray(call_model(model.predict_proba, features)[:, 1])


def _exactly(name: str, metric: Metric, truth: Array, predicted: Array) -> float:
    return metric.sign * float(_EXACT[name](truth, predicted))
