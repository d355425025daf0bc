"""Ensembles whose first members are the same whatever their size, so that one fit serves every size."""

from collections import deque
from collections.abc import Iterator
from functools import wraps
from itertools import islice
from typing import Any

from sklearn import ensemble

from auditor.estimators.libraries import library_of
from auditor.refit.fast_search.forest_template import FORESTS
from auditor.refit.fast_search.steps import Fitted, Rows, fit_last

_BOOSTERS = (
    *(ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor),
    *(ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor),
)
_HISTOGRAM_BOOSTERS = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
SIZE_SETTINGS = ("n_estimators", "max_iter")


def size_setting(model: Any) -> str | None:
    """Name the setting that counts the members, if a smaller model is the beginning of a larger."""
    if type(model) in (*FORESTS, *_BOOSTERS, *_HISTOGRAM_BOOSTERS) and isinstance(model.random_state, int):
        if type(model) in _HISTOGRAM_BOOSTERS:
            return "max_iter"
        return "n_estimators"
    if library_of(model).has_nested_rounds(model):
        return "n_estimators"
    return None


def fit_each_size(model: Any, setting: str, sizes: list[int], rows: Rows) -> Iterator[Fitted]:
    """`sizes` ascend. Use each result before asking for the next."""
    if type(model) in FORESTS:
        for size in sizes:
            yield fit_last(model.set_params(warm_start=True, n_estimators=size), rows)
        return
    largest = fit_last(model.set_params(**{setting: sizes[-1]}), rows)
    for size in sizes:
        yield largest if size == sizes[-1] else Fitted(_FirstRounds(model, size), largest.test)


class _FirstRounds:
    """A fitted booster that predicts from its first rounds only."""

    def __init__(self, booster: Any, rounds: int) -> None:
        self._booster, self._rounds = booster, rounds

    def __getattr__(self, name: str) -> Any:
        own = getattr(self._booster, name)
        if name not in ("predict", "predict_proba", "decision_function"):
            return own

        @wraps(own)
        def limited(features: Any) -> Any:
            library = library_of(self._booster)
            if not library.is_boosting:
                stages = islice(getattr(self._booster, f"staged_{name}")(features), self._rounds)
                last = deque(stages, maxlen=1)[0]
                if name == "decision_function" and last.shape[1:] == (1,):
                    return last.ravel()
                return last
            return own(features, **library.first_rounds(self._rounds))

        return limited
