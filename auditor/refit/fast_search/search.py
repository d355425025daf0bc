"""Running a grid or random search to the same winner as scikit-learn, with far less work."""

from collections.abc import Iterable
from math import inf, isnan
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    RandomizedSearchCV,
    check_cv,
    cross_val_score,
)

from auditor.errors import RefitError, ShortcutError
from auditor.estimators.calls import call_model, take
from auditor.estimators.introspection import walk_estimators
from auditor.estimators.libraries.base import Settings
from auditor.refit.fast_search import inner_score
from auditor.refit.fast_search.candidates import Candidates, Memo
from auditor.refit.fast_search.inner_score import InnerScore
from auditor.refit.fast_search.row_view import RowView
from auditor.refit.fast_search.steps import Rows

_NEAR_TIE = 1e-6  # wide enough for a score in float32
_MAX_CELLS_TO_KEEP = 2_000_000


def best_settings(search: Any, rows: Rows, *, verify: bool = False) -> Settings | None:
    """Return the settings that the search would choose, or None if only scikit-learn can run it.

    With `verify`, scikit-learn scores one fold too, and ShortcutError is raised if the two differ.
    """
    if type(search) not in (GridSearchCV, RandomizedSearchCV) or not search.refit or _is_pairwise(search):
        return None
    scorers = _scorers(search)
    if not all(map(inner_score.is_standard, scorers.values())):
        return None
    if not callable(search.refit):
        if len(scorers) > 1:
            name = search.refit
        else:
            name = next(iter(scorers))
        pruned = _PrunedSearch(search, {name: scorers[name]}, rows)
        winner = pruned.winner(name)
        if verify:
            pruned.verify(winner)
        return pruned.settings[winner]
    pruned = _PrunedSearch(search, scorers, rows)
    results = pruned.results()
    if verify:
        pruned.verify(0)
    try:
        return pruned.settings[int(call_model(search.refit, results))]
    except RefitError:  # it may want timings or training scores, which only scikit-learn's own search keeps
        return None


def _scorers(search: Any) -> dict[str, Any]:
    scoring = search.scoring
    if isinstance(scoring, list | tuple | set):
        return {name: name for name in scoring}
    if isinstance(scoring, dict):
        return scoring
    return {"score": scoring or inner_score.OWN_SCORE}


def _is_pairwise(search: Any) -> bool:
    """Such a model takes distances between rows, so its columns are split too."""
    return any(
        isinstance(value := vars(part).get(name), str) and value == "precomputed"
        for part in walk_estimators(search.estimator)
        for name in ("kernel", "metric")
    )


def _settings_of(search: Any) -> list[Settings]:
    if isinstance(search, GridSearchCV):
        return list(ParameterGrid(search.param_grid))
    seed = clone(search.random_state, safe=False)
    return list(ParameterSampler(search.param_distributions, search.n_iter, random_state=seed))


class _PrunedSearch:
    """The candidates' scores on the search's own folds."""

    def __init__(self, search: Any, scorers: dict[str, Any], rows: Rows) -> None:
        self.settings, self._search, self._scorers, self._rows = _settings_of(search), search, scorers, rows
        needs = any(map(inner_score.needs_probabilities, scorers.values()))
        self._candidates = Candidates(search.estimator, self.settings, needs_probabilities=needs)
        splitter = check_cv(search.cv, rows.labels, classifier=is_classifier(search))
        is_blind = not isinstance(rows.train, RowView) or type(splitter).__module__.startswith("sklearn.")
        self._folds = call_model(
            list, call_model(splitter.split, rows.train if is_blind else rows.train.frame(), rows.labels)
        )
        self._scores: dict[str, list[dict[int, InnerScore]]] = {name: [{} for _ in self.settings] for name in scorers}
        self._ceiling, self._are_settings_valid = -inf, False

    def winner(self, name: str) -> int:
        """The first fold's leader runs every fold. Another stops once perfect scores on the rest would not catch it."""
        scores, everyone, later = self._scores[name], range(len(self.settings)), range(1, len(self._folds))

        def total(number: int) -> float:
            value = sum(each.value for each in scores[number].values())
            if isnan(value):
                return -inf
            return value

        self._run(0, everyone)
        # An error must be allowed to show itself, and a stand-in for one may be any number.
        may_stop = self._ceiling < inf and str(self._search.error_score) == "nan"
        if may_stop:
            leaders = self._candidates.family(max(everyone, key=total))
        else:
            leaders = []
        is_small = np.prod(self._rows.train.shape) <= _MAX_CELLS_TO_KEEP
        memos: dict[int, Memo] = {fold: {} for fold in later if is_small}
        for fold in later if leaders else ():
            self._run(fold, leaders, memos.get(fold))
        leader = max(leaders, key=total, default=None)
        if leader is None:
            bar = -inf
        else:
            bar = total(leader) - len(self._folds) * _slack(total(leader))
        running = [number for number in everyone if number not in leaders]
        # The leader's best folds go last, where they leave the least room to gain on it.
        if leader is None:
            order = list(later)
        else:
            order = sorted(later, key=lambda fold: scores[leader][fold].value)
        for done, fold in enumerate(order):
            if may_stop:
                running = [each for each in running if total(each) + (len(order) - done) * self._ceiling >= bar]
            self._run(fold, running, memos.pop(fold, None))

        finished = sorted([*leaders, *running])
        best = max(map(total, finished))
        tied = [number for number in finished if total(number) >= best - len(self._folds) * _slack(best)]
        if len(tied) > 1 and best > -inf:
            return tied[int(self._exact(name, tied).mean(axis=1).argmax())]
        return tied[0]

    def results(self) -> dict[str, Any]:
        """Return the settings and test scores of `cv_results_`, for a rule that picks its own winner."""
        everyone = range(len(self.settings))
        for fold in range(len(self._folds)):
            self._run(fold, everyone)
        results: dict[str, Any] = {"params": self.settings}
        for key in dict.fromkeys(key for each in self.settings for key in each):
            results[f"param_{key}"] = _column(
                [each.get(key) for each in self.settings], [key not in each for each in self.settings]
            )
        for name in self._scorers:
            table = self._exact(name, everyone)
            means = table.mean(axis=1)
            results |= {f"split{fold}_test_{name}": scores for fold, scores in enumerate(table.T)}
            results |= {f"mean_test_{name}": means, f"std_test_{name}": table.std(axis=1)}
            results[f"rank_test_{name}"] = rankdata(-np.nan_to_num(means, nan=-inf), method="min").astype(np.int32)
        return results

    def verify(self, number: int) -> None:
        """Raise ShortcutError unless scikit-learn gives this candidate the same scores on the first fold."""
        features = self._rows.train.frame() if isinstance(self._rows.train, RowView) else self._rows.train
        for name, scorer in self._scorers.items():
            own = self._scores[name][number][0].exact
            if not np.isfinite(own):
                continue
            model = clone(self._search.estimator).set_params(**clone(self.settings[number], safe=False))
            scoring = None if scorer is inner_score.OWN_SCORE else scorer
            (theirs,) = call_model(
                cross_val_score, model, features, self._rows.labels, cv=self._folds[:1], scoring=scoring
            )
            if not abs(own - theirs) <= _slack(own):
                raise ShortcutError(f"The fast search gave {own}, where scikit-learn gives {theirs}.")

    def _exact(self, name: str, numbers: Iterable[int]) -> Any:
        return np.array(
            [[self._scores[name][number][fold].exact for fold in range(len(self._folds))] for number in numbers]
        )

    def _run(self, fold: int, numbers: Iterable[int], memo: Memo | None = None) -> None:
        (train, test), features, labels = self._folds[fold], self._rows.train, self._rows.labels
        rows, has_failed = Rows(take(features, train), labels[train], take(features, test)), False
        with config_context(skip_parameter_validation=self._are_settings_valid):
            for number, fitted in self._candidates.fit(numbers, rows, memo):
                for name, scorer in self._scorers.items():
                    try:
                        if isinstance(fitted, RefitError):
                            raise fitted
                        self._ceiling = max(
                            self._ceiling, inner_score.ceiling(inner_score.named_as(scorer, fitted.model))
                        )
                        score = inner_score.score(scorer, fitted, labels[test])
                    except RefitError:
                        if self._search.error_score == "raise":
                            raise
                        score, has_failed = InnerScore(self._search.error_score), True
                    self._scores[name][number][fold] = score
        self._are_settings_valid |= fold == 0 and not has_failed


def _slack(total: float) -> float:
    if abs(total) < inf:
        return _NEAR_TIE * max(1.0, abs(total))
    return 0.0


def _column(values: list[Any], is_absent: list[bool]) -> Any:
    present = [value for value, absent in zip(values, is_absent, strict=True) if not absent]
    is_numeric = all(isinstance(value, int | float | np.number) for value in present)
    column = np.ma.MaskedArray(np.zeros(len(values), np.result_type(*present) if is_numeric else object), mask=True)
    for position in np.flatnonzero(~np.array(is_absent)):
        column[position] = values[position]
    return column
