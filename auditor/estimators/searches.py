"""What a fitted model remembers of choosing its own settings."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from auditor.estimators.early_stopping import stopping_scores
from auditor.estimators.introspection import is_frozen, is_search, walk_estimators
from auditor.estimators.libraries import library_of
from auditor.estimators.libraries.base import Settings
from auditor.estimators.recipe import has_fixed_folds
from auditor.stats.metrics import Metric, find_metric

# A best score, and its metric. None stands for a scorer that cannot be named.
BestScore = tuple[Metric | None, float]


class InnerFolds(NamedTuple):
    scheme: Literal["stratified", "kfold"]
    splits: int
    repeats: int = 1
    seed: int | None = None


@dataclass(frozen=True)
class Tuner:
    name: str
    attribute: str  # where its best inner score is kept
    candidates: int
    best_scores: list[BestScore]
    folds: InnerFolds | None = None  # its inner folds, if they can be drawn again
    has_one_split: bool = False  # it chose on a single set of rows, which may have been the test rows
    choice: str = "settings"

    def best_scores_for(self, metric: Metric) -> list[float]:
        scores = [score for own, score in self.best_scores if own is None or {own.name, *own.aliases} & {metric.name}]
        return [abs(score) if metric.is_error else score for score in scores]


def tuners_of(model: Any) -> list[Tuner]:
    """Return every fitted part of the model that chose among several candidates."""
    return [tuner for tuner in map(_read, walk_estimators(model)) if tuner is not None and tuner.candidates > 1]


def _read(part: Any) -> Tuner | None:
    name, state = type(part).__name__, vars(part)
    if is_search(part):
        return _read_search(part)
    if (rounds := library_of(part).rounds_kept(part)) is not None:
        scores: list[BestScore] = [(None, score) for score in stopping_scores(part)]
        return Tuner(name, "best score", max(2, rounds), scores, has_one_split=True, choice="stopping rounds")
    metric, folds = _metric_of(part, state.get("scoring")), _folds_of(part)
    if "best_threshold_" in state:
        if isinstance(part.thresholds, int):
            count = part.thresholds
        else:
            count = len(part.thresholds)
        is_single = isinstance(part.cv, str | float)
        return Tuner(name, "best_score_", count, [(metric, abs(part.best_score_))], folds, is_single, "thresholds")
    if name == "RFECV" and "cv_results_" in state:
        means = part.cv_results_["mean_test_score"]
        best = [(metric, float(np.max(means)))]
        return Tuner(name, "best mean_test_score", len(means), best, folds, choice="numbers of columns")
    if name == "LogisticRegressionCV" and "scores_" in state:
        if isinstance(part.scores_, dict):
            by_fold = next(iter(part.scores_.values()))
        else:
            by_fold = part.scores_
        means = np.mean(by_fold, axis=0)
        return Tuner(name, "best mean of scores_", means.size, [(metric, abs(float(means.max())))], folds)
    if name in ("RidgeCV", "RidgeClassifierCV") and "best_score_" in state:
        best = [(metric if part.scoring or part.cv else None, float(np.max(part.best_score_)))]
        return Tuner(name, "best_score_", int(np.size(part.alphas)), best, folds if part.cv else None)
    if "mse_path_" in state:
        errors = np.mean(part.mse_path_, axis=-1)
        return Tuner(name, "least mse_path_", errors.size, [(None, errors.min()), (None, errors.min() ** 0.5)], folds)
    curve = state.get("validation_scores_", state.get("validation_score_"))
    if curve is not None and len(curve):
        best = [(None, abs(float(np.max(curve))))]
        return Tuner(name, "best validation score", len(curve), best, choice="stopping rounds")
    return None


def _read_search(search: Any) -> Tuner:
    results, scoring = search.cv_results_, search.scoring
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        scorers = scoring
    else:
        scorers = {"score": scoring}
    best_scores = [
        (_metric_of(search, scorer), float(results[f"mean_test_{name}"][search.best_index_]))
        for name, scorer in scorers.items()
        if f"mean_test_{name}" in results
    ]
    candidates = len(set(map(repr, library_of(search).tried_settings(search))))
    is_single = getattr(search, "n_splits_", 0) == 1
    return Tuner(type(search).__name__, "best_score_", candidates, best_scores, _folds_of(search), is_single)


def _metric_of(part: Any, scorer: Any) -> Metric | None:
    if scorer is None:
        return find_metric("accuracy" if _classifies(part) else "r2")
    if isinstance(scorer, str):
        return find_metric(scorer)
    return None


def _classifies(part: Any) -> bool:
    return hasattr(part, "classes_") or (hasattr(part, "__sklearn_tags__") and is_classifier(part))


def _folds_of(part: Any) -> InnerFolds | None:
    cv = vars(part).get("cv", "none")
    if cv is None or isinstance(cv, int | np.integer):
        return InnerFolds("stratified" if _classifies(part) else "kfold", int(cv or 5))
    kind = type(cv).__name__
    if kind.removeprefix("Repeated") not in ("KFold", "StratifiedKFold") or not has_fixed_folds(cv):
        return None
    repeats = getattr(cv, "n_repeats", 1)
    return InnerFolds(
        "stratified" if "Stratified" in kind else "kfold", cv.get_n_splits() // repeats, repeats, cv.random_state
    )


def candidates_of(model: Any, prefix: str = "") -> list[Settings] | None:
    """Return the settings that the model's search tried, named as the model would take them without it."""
    if is_frozen(model):
        return candidates_of(model.estimator, prefix)
    if is_search(model):
        distinct = {repr(settings): settings for settings in library_of(model).tried_settings(model)}
        return [{prefix + key: value for key, value in settings.items()} for settings in distinct.values()]
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return candidates_of(last, f"{prefix}{name}__")
    return None
