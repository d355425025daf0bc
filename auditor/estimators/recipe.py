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

from auditor.estimators.calls import call_model
from auditor.estimators.early_stopping import StopsEarly, with_fixed_rounds
from auditor.estimators.introspection import is_frozen, is_search, output_config
from auditor.estimators.libraries import SCIKIT_LEARN, library_of
from auditor.estimators.winners import with_its_choice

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
        recipe, rounds = self._cloned(estimator), library_of(estimator).rounds_kept(estimator)
        if rounds is not None and self.tuning == "nested":
            return StopsEarly(recipe, self.seed)
        if library_of(estimator).is_boosting and (rounds or library_of(estimator).needs_clone):
            return with_fixed_rounds(recipe, rounds)
        return recipe

    def _cloned(self, estimator: Any) -> Any:
        """Return the estimator built anew from its settings, which keeps the user's own untouched."""
        library, settings = library_of(estimator), estimator.get_params(deep=False)
        if library.needs_clone:
            settings = {name: self._setting(name, value) for name, value in settings.items()}
        # A rare category may be missing from a fold's training rows.
        if settings.get("handle_unknown") == "error" and library is SCIKIT_LEARN:
            settings |= _FOR_UNKNOWN_CATEGORIES.get(type(estimator).__name__, {})
        recipe = call_model(library.unfitted, estimator, settings, self.seed)
        if config := output_config(estimator):
            recipe._sklearn_output_config = config
        return recipe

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
            if isinstance(value, list | tuple) and len(value) > 1:
                return len(value)
            return _USUAL_FOLDS
        return self.fresh(value)


def is_splitter(item: Any) -> bool:
    return isinstance(item, BaseCrossValidator) or hasattr(item, "get_n_splits")


def has_fixed_folds(cv: Any) -> bool:
    """Return whether this `cv` setting gives the same folds every time."""
    is_random = getattr(cv, "shuffle", True) and hasattr(cv, "random_state")
    return not is_random or isinstance(cv.random_state, int | np.integer)


def can_split_other_rows(cv: Any) -> bool:
    """Lists of row numbers, and "prefit", mean nothing inside a fold, and a splitter of groups is given none."""
    return not isinstance(cv, list | tuple | str) and not any(
        word in type(cv).__name__ for word in ("Predefined", "Group")
    )
