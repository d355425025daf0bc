"""Each metric, declared once, and found by any of its names."""

from auditor.stats.metrics import binary, multiclass, regression
from auditor.stats.metrics.binary import ACCURACY, BALANCED_ACCURACY, PRECISION, RECALL, ROC_AUC, SPECIFICITY
from auditor.stats.metrics.metric import Metric, Task
from auditor.stats.metrics.regression import R2

__all__ = [
    "ACCURACY",
    "BALANCED_ACCURACY",
    "METRICS",
    "PRECISION",
    "R2",
    "RECALL",
    "ROC_AUC",
    "SKILL",
    "SPECIFICITY",
    "Metric",
    "Task",
    "find_metric",
    "metric_key",
]

METRICS: dict[Task, tuple[Metric, ...]] = {
    "binary": (*binary.METRICS, *multiclass.FOR_ANY_CLASSES),
    "multiclass": multiclass.METRICS,
    "regression": regression.METRICS,
}
# For asking whether a model knows anything at all: these need no threshold, and no constant answer flatters them.
SKILL: dict[Task, Metric] = {"binary": ROC_AUC, "multiclass": multiclass.ROC_AUC, "regression": R2}


def metric_key(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").split())


def find_metric(name: str, task: Task | None = None) -> Metric | None:
    """Look up a scikit-learn scorer name, or a name that people type."""
    keys = {metric_key(name), metric_key(name).replace("_score", "")}
    choices = METRICS[task] if task else [metric for metrics in METRICS.values() for metric in metrics]
    return next((metric for metric in choices if keys.intersection([metric.name, *metric.aliases])), None)
