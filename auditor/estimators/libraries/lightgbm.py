"""LightGBM's scikit-learn interface."""

from importlib import import_module
from typing import Any

from auditor.estimators.libraries.base import Library, Settings

# LightGBM takes many other names for the number of rounds, and for the kind of boosting.
_ALIAS_WORDS = ("iter", "round", "num_tree", "boost")


class LightGBM(Library):
    is_boosting = True

    def unfitted(self, estimator: Any, settings: Settings, seed: int) -> Any:
        return type(estimator)(**(settings | {"n_jobs": 1, "verbose": -1}))

    def rounds_kept(self, model: Any) -> int | None:
        if getattr(model, "_best_iteration", None) and getattr(model, "_evals_result", None):
            return int(model.best_iteration_)
        return None

    def stopping_options(self, patience: int) -> Settings:
        return {"callbacks": [import_module("lightgbm").early_stopping(patience, verbose=False)]}

    def has_nested_rounds(self, model: Any) -> bool:
        if type(model).__name__ not in ("LGBMClassifier", "LGBMRegressor") or model.boosting_type != "gbdt":
            return False
        names = set(model.get_params()) - {"boosting_type"}
        return not any(word in name for name in names for word in _ALIAS_WORDS)

    def first_rounds(self, rounds: int) -> Settings:
        return {"num_iteration": rounds}
