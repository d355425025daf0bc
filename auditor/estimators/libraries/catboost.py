"""CatBoost, which writes a folder of logs unless told not to, and copies its lists, which breaks `clone`."""

import json
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from auditor.estimators.libraries.base import REACHES_OUT, ColumnType, Library, Settings

_LOGGING = {"verbose", "silent", "logging_level", "verbose_eval", "train_dir", "metric_period"}
_QUIET = {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1}


class CatBoost(Library):
    is_boosting = True
    needs_clone = False

    def unfitted(self, estimator: Any, settings: Settings, seed: int) -> Any:
        if estimator.is_fitted():
            settings = (settings or _saved_settings(estimator)) | _given_to_fit(estimator)
        kept = {name: value for name, value in settings.items() if name not in _LOGGING}
        for name, value in kept.items():
            if isinstance(value, list):
                kept[name] = tuple(value)
        if not kept.keys() & {"random_seed", "random_state"}:
            kept["random_seed"] = seed
        return type(estimator)(**(kept | _QUIET))

    def column_types(self, step: Any, names: Sequence[str]) -> dict[str, ColumnType]:
        """CatBoost hashes each level's text, and keeps only the hashes."""
        positions = [at for each in _given_to_fit(step).values() for at in each] if step.is_fitted() else []
        return {names[at]: ColumnType(is_text=True) for at in positions if at < len(names)}

    def is_own_file(self, content: bytes) -> bool:
        return content.startswith(b"CBM1")

    def load(self, content: bytes) -> Any:
        return import_module("catboost").CatBoost().load_model(blob=content)

    def as_estimator(self, model: Any) -> Any:
        catboost = import_module("catboost")
        if type(model) is not catboost.CatBoost:
            return model
        is_of_classes = model.get_all_params()["loss_function"].startswith(("Logloss", "CrossEntropy", "MultiClass"))
        return catboost.to_classifier(model) if is_of_classes else catboost.to_regressor(model)

    def rounds_kept(self, model: Any) -> int | None:
        if not model.is_fitted() or model.get_best_iteration() is None:
            return None
        return int(model.get_best_iteration()) + 1


def _saved_settings(model: Any) -> Settings:
    """A model that was loaded from CatBoost's own file keeps its author's settings only in its metadata."""
    settings = json.loads(model.get_metadata()["params"])["flat_params"]
    return {name: value for name, value in settings.items() if not REACHES_OUT.search(name)}


def _given_to_fit(model: Any) -> Settings:
    positions = {"cat_features": model.get_cat_feature_indices(), "text_features": model.get_text_feature_indices()}
    return {name: each for name, each in positions.items() if each}
