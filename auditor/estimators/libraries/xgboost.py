"""XGBoost's scikit-learn interface."""

from typing import Any

from auditor.estimators.libraries.base import Library, Settings


class XGBoost(Library):
    is_boosting = True

    def unfitted(self, estimator: Any, settings: Settings, seed: int) -> Any:
        return type(estimator)(**(settings | {"n_jobs": 1}))

    def rounds_kept(self, model: Any) -> int | None:
        if "_Booster" not in vars(model) or model.get_booster().attr("best_iteration") is None:
            return None
        return int(model.best_iteration) + 1

    def has_nested_rounds(self, model: Any) -> bool:
        is_plain = type(model).__name__ in ("XGBClassifier", "XGBRegressor")
        return is_plain and model.booster in (None, "gbtree") and not model.callbacks

    def first_rounds(self, rounds: int) -> Settings:
        return {"iteration_range": (0, rounds)}
