"""The outcome and the metric, as the claim's options define them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from auditor.errors import InputError
from auditor.inputs.config.options import Options
from auditor.inputs.limits import MAX_CLASSES
from auditor.inputs.models.model import Model
from auditor.inputs.scorers import read_metric, task_of_metric
from auditor.inputs.tables.held_out import Joined
from auditor.inputs.tables.table import find_column
from auditor.privacy import MAX_HIDDEN_ROWS, common_levels
from auditor.stats.metrics import Metric
from auditor.tasks import BINARY, MULTICLASS
from auditor.tasks.outcome import Outcome, label_key, read_outcome, read_weights

_MIN_EVENTS, _MIN_ROWS = 3, 10


def outcome_and_metric(
    options: Options, model: Model | None, metric_names: Sequence[str], rows: Joined, name: str
) -> tuple[Outcome, Metric, list[str]]:
    """Return the outcome, the first metric, and the column of weights if there is one."""
    task, classes = task_of_metric(metric_names[0]), tuple[Any, ...]()
    if model is not None:
        task, classes = model.task or task, model.classes
    if task is None:
        classes = tuple({label_key(label): label for label in sorted(rows.outcome.unique(), key=str)}.values())
        task = BINARY if len(classes) <= 2 else MULTICLASS
        if len(classes) > MAX_HIDDEN_ROWS and 2 * len(common_levels(rows.outcome)) < len(classes):
            raise InputError(
                f"Most of the {len(classes):,} values of '{rows.outcome.name}' are too rare to be classes. "
                "Check --target."
            )
    if len(classes) > MAX_CLASSES:
        raise InputError(f"The outcome has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. Check --target.")
    metrics = [read_metric(each, task) for each in metric_names]
    strictest = max(metrics, key=lambda metric: metric.depends_on_positive)
    if options.threshold is not None:
        if not task.has_event:
            raise InputError("--threshold applies only to a model of two classes. Leave it out.")
        if model and hasattr(model.estimator, "predict_proba") and not 0 <= options.threshold <= 1:
            raise InputError(f"--threshold is a risk between 0 and 1, not {options.threshold:g}.")
        strictest = replace(strictest, label="threshold", depends_on_positive=True)
    outcome = read_outcome(rows.outcome, task, classes, options.positive, strictest)
    if len(outcome.truth) < _MIN_ROWS or (task.has_event and outcome.rarer_count() < _MIN_EVENTS):
        raise InputError(
            f"An audit needs at least {_MIN_ROWS} rows, and {_MIN_EVENTS} in the rarer class. {name} has too few."
        )
    if options.weights is None:
        return replace(outcome, threshold=options.threshold), metrics[0], []
    column = find_column(rows.frame, options.weights, name)
    return replace(outcome, threshold=options.threshold, weights=read_weights(rows.frame[column])), metrics[0], [column]
