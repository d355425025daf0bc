"""What the saved model's steps show of the rows that they were fitted on."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from auditor.estimators.calls import call_model, own_copy
from auditor.estimators.features import branches
from auditor.estimators.introspection import is_sampler, pipeline_steps
from auditor.estimators.training_rows import rows_seen
from auditor.estimators.training_statistics import TrainingStatistic, training_statistic
from auditor.inputs.case import Case


def unexpected_rows(case: Case) -> int | None:
    """Return the rows that the model saw, if they show that a seed did not split this very table."""
    if case.options.test is not None or not case.can_refit or case.fits_with_weights:
        return None
    steps = takewhile(lambda step: not is_sampler(step), pipeline_steps(case.model.estimator))
    branches = [branch for step in steps for _, branch, _ in getattr(step, "transformers_", [(None, step, None)])]
    counts = {count for branch in branches for step in pipeline_steps(branch) if (count := rows_seen(step))}
    if not counts or counts & {case.training_rows, case.rows}:
        return None
    return max(counts)


def training_statistics(case: Case, training_rows: int) -> list[TrainingStatistic]:
    """Return the last step's first, since an earlier step may have been fitted on all rows."""
    found = [
        mark
        for step, features in _steps_and_inputs(pipeline_steps(case.model.estimator), case.features())
        if rows_seen(step) in (None, training_rows)
        and (mark := training_statistic(step, features, case.outcome.labels)) is not None
    ]
    return found[::-1][:3]


def _steps_and_inputs(steps: list[Any], features: Any) -> Iterator[tuple[Any, Any]]:
    for step in steps:
        if is_sampler(step):
            return
        if hasattr(step, "output_indices_"):
            for branch, _, selected in branches(step, features):
                yield from _steps_and_inputs(pipeline_steps(branch), selected)
        else:
            yield step, features
        if step is not steps[-1]:
            features = call_model(step.transform, own_copy(features))
