"""What a fitted step remembers of its training rows: how many they were, and the share of each class."""

from typing import Any

import numpy as np
from scipy.special import expit

from auditor.estimators.introspection import is_sampler

_WEIGHTING = ("class_weight", "priors", "class_prior", "is_unbalance", "auto_class_weights", "class_weights", "sampler")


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


def balances_itself(part: Any) -> bool:
    if is_sampler(part) or type(part).__module__.startswith("imblearn.ensemble"):
        return True
    settings = part.get_params(deep=False)
    is_weighted = any(value is not None and value is not False for value in map(settings.get, _WEIGHTING))
    return is_weighted or settings.get("scale_pos_weight") not in (None, 1)


def remembered_class_share(last: Any) -> float | None:
    """Return the share of the model's second class among the rows that it was trained on."""
    if "tree_" in vars(last):
        trees = [last]
    elif "_n_samples_bootstrap" in vars(last):
        trees = last.estimators_
    else:
        trees = []
    if trees:
        return float(np.mean([tree.tree_.value[0, 0, 1] / tree.tree_.value[0, 0].sum() for tree in trees]))
    for holder, name in ((last, "class_count_"), (last, "priors_"), (vars(last).get("init_"), "class_prior_")):
        if (counts := getattr(holder, name, None)) is not None:
            return float(counts[1] / np.sum(counts))
    if "_fit_X" in vars(last):
        return float(np.mean(last._y))
    if "_baseline_prediction" in vars(last):
        return float(expit(np.ravel(last._baseline_prediction)[0]))
    return None
