"""What a fitted model says that its columns are."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer

from auditor.estimators.features import positions_of
from auditor.estimators.introspection import is_sampler, pipeline_steps
from auditor.estimators.libraries import library_of
from auditor.estimators.libraries.base import ColumnType, Dtype

# These give back the columns and the levels that they were given, so a later step's levels are the table's own.
_KEEP_LEVELS = ("Imputer", "RareLabelEncoder", "MissingIndicator")
_KEEP_OTHER_COLUMNS = ("category_encoders", "feature_engine")


def column_types(model: Any, names: Sequence[str]) -> dict[str, ColumnType]:
    """Return the type of each of the table's columns that the model takes as categories."""
    found: dict[str, ColumnType] = {}
    for name, own in _through(model, list(names)):
        earlier = found.get(name, ColumnType())
        levels = tuple(dict.fromkeys([*earlier.levels, *own.levels]))
        found[name] = ColumnType(
            levels, earlier.is_text or own.is_text, earlier.dtype or own.dtype, earlier.knows_none or own.knows_none
        )
    return {name: each for name, each in found.items() if name in names}


def _through(model: Any, names: list[str]) -> Iterator[tuple[str, ColumnType]]:
    changed: set[str] = set()
    for step in (each for each in pipeline_steps(model) if not is_sampler(each)):
        if (own_names := getattr(step, "feature_names_in_", None)) is not None and _keeps_names(names, own_names):
            names = list(map(str, own_names))
        own = list(_of_step(step, names))
        yield from (pair for pair in own if pair[0] not in changed)
        if not type(step).__name__.endswith(_KEEP_LEVELS):
            if not type(step).__module__.startswith(_KEEP_OTHER_COLUMNS):
                return
            changed.update(name for name, _ in own)


def _keeps_names(names: list[str], own_names: Any) -> bool:
    """LightGBM makes names up for an array's columns, and writes a space as an underscore."""
    return len(own_names) != len(names) or set(map(str, own_names)) == set(names)


def _of_step(step: Any, names: list[str]) -> Iterator[tuple[str, ColumnType]]:
    if isinstance(step, ColumnTransformer):
        stated = {label: columns for label, _, columns in step.transformers}
        for label, branch, columns in step.transformers_:
            if step.output_indices_[label].start != step.output_indices_[label].stop:
                own = [names[at] for at in np.ravel(positions_of(columns, names))]
                yield from _through(branch, own)
                yield from _by_selector(stated.get(label), own)
    elif type(step).__name__.startswith("HistGradientBoosting") and getattr(step, "_preprocessor", None) is not None:
        dtype: Dtype = "category" if str(step.categorical_features) in ("from_dtype", "warn") else None
        for name, own_type in _of_step(step._preprocessor, names):
            yield name, ColumnType.of(own_type.levels, dtype)
    elif isinstance(members := getattr(step, "named_estimators_", None), dict):
        for member in members.values():
            yield from _through(member, names)
    elif getattr(step, "calibrated_classifiers_", None):
        yield from _through(step.calibrated_classifiers_[0].estimator, names)
    elif (inner := vars(step).get("regressor_", vars(step).get("estimator_"))) is not None and hasattr(
        inner, "predict"
    ):
        yield from _through(inner, names)
    else:
        yield from library_of(step).column_types(step, names).items()


def _by_selector(selector: Any, names: list[str]) -> Iterator[tuple[str, ColumnType]]:
    """A refit runs `make_column_selector` again, so codes that it took for their dtype must have that dtype."""
    included, excluded = (str(getattr(selector, each, None)) for each in ("dtype_include", "dtype_exclude"))
    if "object" in included or "number" in excluded:
        yield from ((name, ColumnType(dtype="object")) for name in names)
    elif "category" in included:
        yield from ((name, ColumnType(dtype="category")) for name in names)
