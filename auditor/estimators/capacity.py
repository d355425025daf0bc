"""Whether a kind of model can bend to any set of rows."""

from typing import Any

from auditor.estimators.introspection import pipeline_steps
from auditor.estimators.libraries import library_of

_SHALLOW, _FEW_LEAVES = 3, 8  # a tree of depth 3 has eight leaves
_FLEXIBLE = ("Forest", "Trees", "Boost", "Bagging", "SVC", "MLP")


def is_linear(model: Any) -> bool:
    return type(pipeline_steps(model)[-1]).__module__.startswith("sklearn.linear_model")


def is_flexible(model: Any) -> bool:
    """Return whether the last step is of a kind that needs more rows than a regression does."""
    last = pipeline_steps(model)[-1]
    return library_of(last).is_boosting or any(word in type(last).__name__ for word in _FLEXIBLE)


def excess_capacity(model: Any) -> str | None:
    """Return what makes the model's last step so flexible, in words, or None if nothing does."""
    last = pipeline_steps(model)[-1]
    kind, settings = type(last).__name__, last.get_params() if hasattr(last, "get_params") else {}
    depth = settings.get("max_depth", settings.get("depth"))
    leaves = settings.get("max_leaf_nodes") or settings.get("num_leaves")
    is_shallow = (depth is not None and 0 < depth <= _SHALLOW) or (leaves is not None and leaves <= _FEW_LEAVES)
    if kind.startswith("MLP"):
        return "a neural network"
    if "GradientBoosting" in kind or library_of(last).is_boosting:
        if is_shallow:
            return None
        return "boosting with deep trees"
    if settings.get("min_samples_leaf") == 1 and not is_shallow and not settings.get("ccp_alpha"):
        return "trees with leaves of one row"
    if settings.get("n_neighbors") == 1:
        return "a single nearest neighbour"
    return None
