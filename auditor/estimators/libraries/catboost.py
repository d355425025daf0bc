"""CatBoost, which writes a folder of logs unless told not to, and copies its lists, which breaks `clone`."""

from typing import Any

from auditor.estimators.libraries.base import Library, Settings

_LOGGING = {"verbose", "silent", "logging_level", "verbose_eval", "train_dir", "metric_period"}
_QUIET = {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1}


class CatBoost(Library):
    is_boosting = True
    needs_clone = False

    def unfitted(self, estimator: Any, settings: Settings, seed: int) -> Any:
        kept = {name: value for name, value in settings.items() if name not in _LOGGING}
        for name, value in kept.items():
            if name.endswith("_features") and isinstance(value, list):
                kept[name] = tuple(value)
        if not kept.keys() & {"random_seed", "random_state"}:
            kept["random_seed"] = seed
        return type(estimator)(**(kept | _QUIET))

    def rounds_kept(self, model: Any) -> int | None:
        if not model.is_fitted() or model.get_best_iteration() is None:
            return None
        return int(model.get_best_iteration()) + 1
