"""Making a model's own inner folds respect groups and time, which scikit-learn does not pass down."""

from typing import Any

from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline

from auditor.estimators.introspection import is_sampler
from auditor.inputs.structure import Structure
from auditor.refit.dependent_folds import dependent_splits
from auditor.stats.types import Array

# These predict every training row once, which forward folds cannot do.
_NEED_A_PARTITION = ("Stacking", "Calibrated", "TargetEncoder")
_MAX_INNER_FOLDS = 10  # leave-one-out would otherwise give a fold for each group


def with_dependent_inner_folds(recipe: Any, structure: Structure, truth: Array, seed: int) -> Any:
    """`structure` and `truth` describe the training rows."""
    if not structure.dependences:
        return recipe
    strata = None if truth.dtype.kind == "f" else truth
    settings = {}
    for path, step in _steps_with_folds(recipe, ""):
        needs_partition = any(word in type(step).__name__ for word in _NEED_A_PARTITION)
        if needs_partition:
            dependences = structure.without(frozenset(["time-order"]))
        else:
            dependences = structure
        if dependences.dependences and not isinstance(step.cv, float) and type(step).__name__ != "TargetEncoder":
            count = min(max(2, check_cv(step.cv).get_n_splits(truth)), _MAX_INNER_FOLDS)
            splits = dependent_splits(dependences, strata, count, seed, start=0.5)
            settings[f"{path}cv"] = [(split.train, split.test) for split in splits]
    if settings:
        return clone(recipe).set_params(**settings)
    return recipe


def _steps_with_folds(model: Any, path: str) -> list[tuple[str, Any]]:
    """Return the outermost steps that split the training rows, up to any sampler, which renumbers them."""
    if not isinstance(model, Pipeline):
        if hasattr(model, "cv"):
            return [(path, model)]
        return []
    found = []
    for name, step in model.steps:
        if is_sampler(step):
            break
        found += _steps_with_folds(step, f"{path}{name}__")
    return found
