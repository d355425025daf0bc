"""Each metric, declared once, and found by any of its names."""

from collections.abc import Sequence

from auditor.stats.metrics import binary, multiclass, regression
from auditor.stats.metrics.binary import ACCURACY, BALANCED_ACCURACY, PRECISION, RECALL, ROC_AUC, SPECIFICITY
from auditor.stats.metrics.metric import Metric, TaskName
from auditor.stats.metrics.regression import R2

__all__ = [
    "ACCURACY",
    "BALANCED_ACCURACY",
    "PRECISION",
    "R2",
    "RECALL",
    "ROC_AUC",
    "SPECIFICITY",
    "Metric",
    "TaskName",
    "find_metric",
    "metric_key",
]

_ALL = (*binary.METRICS, *multiclass.FOR_ANY_CLASSES, *multiclass.METRICS, *regression.METRICS)


def metric_key(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").split())


def find_metric(name: str, choices: Sequence[Metric] = _ALL) -> Metric | None:
    """Return the metric with this scikit-learn scorer name, or a name that people type, or None."""
    keys = {metric_key(name), metric_key(name).replace("_score", "")}
    return next((metric for metric in choices if keys.intersection([metric.name, *metric.aliases])), None)
