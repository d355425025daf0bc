"""The recipe: the model before it was fitted. Cloned, unfrozen, seeded, quiet, and with no cache."""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.model_selection import BaseCrossValidator

from auditor.evidence.early_stopping import StopsEarly, library_of, rounds_kept, with_fixed_rounds
from auditor.evidence.model_calls import call_model
from auditor.evidence.winners import with_its_choice
from auditor.inputs.anatomy import is_frozen, is_search

Tuning = Literal["nested", "winner", "each"]
_USUAL_FOLDS = 5
_FOR_UNKNOWN_CATEGORIES: dict[str, dict[str, Any]] = {
    "OneHotEncoder": {"handle_unknown": "ignore"},
    "OrdinalEncoder": {"handle_unknown": "use_encoded_value", "unknown_value": -2},
}


class Prefit(BaseEstimator):  # type: ignore[misc]
    """A step that keeps the fit it was saved with, so that its leak can be run again."""

    def __init__(self, step: Any) -> None:
        self.step = step

    def __sklearn_clone__(self) -> "Prefit":
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, features: Any, labels: Any = None) -> "Prefit":
        return self

    def transform(self, features: Any) -> Any:
        return self.step.transform(features)


@dataclass(frozen=True)
class RecipeMaker:
    """`tuning` says what becomes of a search: it stays, gives way to its winner, or to its bare estimator."""

    seed: int
    tuning: Tuning = "nested"
    keep_fitted: Collection[Any] = ()

    def fresh(self, item: Any) -> Any:
        if any(item is step for step in self.keep_fitted):
            return Prefit(item)
        if type(item) in (list, tuple):
            return type(item)(self.fresh(each) for each in item)
        if type(item) is dict:
            # A grid may name a cache too, and is no more to be trusted with one.
            return {key: self.fresh(value) for key, value in item.items() if str(key).split("__")[-1] != "memory"}
        if item is mutual_info_classif or item is mutual_info_regression:
            return partial(item, random_state=self.seed)
        if isinstance(item, type):
            return item
        if hasattr(item, "get_params"):
            return self._fresh_estimator(item)
        if is_splitter(item) and not has_fixed_folds(item):
            item = copy(item)
            item.random_state = self.seed
        return item

    def _fresh_estimator(self, estimator: Any) -> Any:
        if is_frozen(estimator):
            return self.fresh(estimator.estimator)
        if is_search(estimator) and self.tuning != "nested":
            return self.fresh(estimator.best_estimator_ if self.tuning == "winner" else estimator.estimator)
        if self.tuning != "nested" and (fixed := with_its_choice(estimator)) is not None:
            return self.fresh(fixed)
        recipe, rounds = self._cloned(estimator), rounds_kept(estimator)
        if rounds is not None and self.tuning == "nested":
            return StopsEarly(recipe, self.seed)
        return (
            with_fixed_rounds(recipe, rounds) if library_of(estimator) in ("xgboost", "lightgbm") or rounds else recipe
        )

    def _cloned(self, estimator: Any) -> Any:
        settings = estimator.get_params(deep=False)
        if library_of(estimator) == "catboost":
            return _catboost(type(estimator), settings, self.seed)
        changed = {name: self._setting(name, value) for name, value in settings.items()}
        if settings.get("handle_unknown") == "error":  # a rare category may be missing from a fold's training rows
            changed |= _FOR_UNKNOWN_CATEGORIES.get(type(estimator).__name__, {})
        if library_of(estimator) in ("lightgbm", "xgboost"):  # these take every core unless told otherwise
            changed |= {"n_jobs": 1} | ({"verbose": -1} if library_of(estimator) == "lightgbm" else {})
        return _with_settings(estimator, changed)

    def _setting(self, name: str, value: Any) -> Any:
        if name == "random_state" and value is None:
            return self.seed
        if name == "memory":
            return None
        if name == "n_jobs" and value is not None:
            return 1
        if name == "verbose" and isinstance(value, int) and value > 0:
            return type(value)(0)
        if name in ("prefit", "warm_start") and value is True:
            return False
        if name == "refit" and value is False:  # a threshold tuned on a prefit model
            return True
        if name == "cv" and not can_split_other_rows(value):
            return len(value) if isinstance(value, list | tuple) and len(value) > 1 else _USUAL_FOLDS
        return self.fresh(value)


def _with_settings(estimator: Any, settings: dict[str, Any]) -> Any:
    """Return an unfitted estimator with these settings. Building it anew keeps the user's own untouched."""
    rebuilt = call_model(type(estimator), **settings)
    if hasattr(estimator, "_sklearn_output_config"):
        rebuilt._sklearn_output_config = estimator._sklearn_output_config
    return rebuilt


def _catboost(kind: Any, settings: dict[str, Any], seed: int) -> Any:
    """CatBoost writes a folder of logs unless told not to, and copies its lists, which breaks `clone`."""
    quiet = {"verbose", "silent", "logging_level", "verbose_eval", "train_dir", "metric_period"}
    kept = {
        name: tuple(value) if isinstance(value, list) and name.endswith("_features") else value
        for name, value in settings.items()
        if name not in quiet
    }
    seeded = {} if kept.keys() & {"random_seed", "random_state"} else {"random_seed": seed}
    return kind(**(kept | seeded | {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1}))


def is_splitter(item: Any) -> bool:
    return isinstance(item, BaseCrossValidator) or hasattr(item, "get_n_splits")


def has_fixed_folds(cv: Any) -> bool:
    """Say whether this `cv` setting gives the same folds every time."""
    is_random = getattr(cv, "shuffle", True) and hasattr(cv, "random_state")
    return not is_random or isinstance(cv.random_state, int | np.integer)


def can_split_other_rows(cv: Any) -> bool:
    """Lists of row numbers, and "prefit", mean nothing inside a fold, and a splitter of groups is given none."""
    return not isinstance(cv, list | tuple | str) and not any(
        word in type(cv).__name__ for word in ("Predefined", "Group")
    )
