"""How many rows a fitted step says that it saw."""

from itertools import takewhile
from typing import Any

import numpy as np

from auditor.inputs.anatomy import chain, is_sampler
from auditor.inputs.case import Case


def rows_seen(step: Any) -> int | None:
    """Return the count, or None if the step keeps none. Sample weights can change it honestly."""
    for name in ("n_samples_seen_", "n_samples_fit_", "n_samples_", "_n_samples"):
        if getattr(step, name, None) is not None:
            return int(np.max(getattr(step, name)))
    if hasattr(step, "shape_fit_"):
        return int(step.shape_fit_[0])
    if hasattr(step, "class_count_"):
        return round(float(np.sum(step.class_count_)))
    if hasattr(step, "tree_"):
        return int(step.tree_.n_node_samples[0])
    if hasattr(step, "loss_curve_") and not step.early_stopping:
        return int(step.t_ // step.n_iter_)
    return None


def unexpected_rows(case: Case) -> int | None:
    """Return the rows that the model saw, if they show that a seed did not split this very table."""
    if case.options.test is not None or not case.model.can_refit or case.fits_with_weights:
        return None
    steps = takewhile(lambda step: not is_sampler(step), chain(case.model.estimator))
    branches = [branch for step in steps for _, branch, _ in getattr(step, "transformers_", [(None, step, None)])]
    counts = {count for branch in branches for step in chain(branch) if (count := rows_seen(step))}
    return None if not counts or counts & {case.training_rows, case.rows} else max(counts)
