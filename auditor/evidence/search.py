"""Running a grid or random search to the same winner as scikit-learn, with far less work."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, ParameterGrid, ParameterSampler, RandomizedSearchCV, check_cv
from sklearn.pipeline import Pipeline

from auditor.evidence.candidates import Failed, Rows, Settings, fit_candidates
from auditor.evidence.predictions import take
from auditor.stats.metrics import ROC_AUC
from auditor.stats.types import Array

_NEAR_TIE = 1e-9


@dataclass(frozen=True)
class _FoldScore:
    value: float
    # Near ties are settled by scikit-learn's own arithmetic, since its last bit picks the winner.
    exactly: Callable[[], float] | None = None


def fit(recipe: Any, features: Any, labels: Array, weights: Array | None = None) -> Any:
    """Fit a copy of the recipe. For a search, the result may be just its refitted winner."""
    if weights is not None:
        return clone(recipe).fit(features, labels, **{_weights_keyword(recipe): weights})
    scoring = _scoring_that_decides(recipe)
    if scoring is None:
        return clone(recipe).fit(features, labels)
    winner = clone(_best_settings(recipe, scoring, features, labels), safe=False)
    return clone(recipe.estimator).set_params(**winner).fit(features, labels)


def _weights_keyword(recipe: Any) -> str:
    if isinstance(recipe, Pipeline):
        name, last = recipe.steps[-1]
        return f"{name}__{_weights_keyword(last)}"
    return (
        _weights_keyword(recipe.estimator) if isinstance(recipe, GridSearchCV | RandomizedSearchCV) else "sample_weight"
    )


def _scoring_that_decides(search: Any) -> Any:
    """Return the scorer that picks the winner, or None if only scikit-learn can run this search."""
    if type(search) not in (GridSearchCV, RandomizedSearchCV) or callable(search.refit) or _is_pairwise(search):
        return None
    scoring = search.scoring
    if isinstance(scoring, dict):
        scoring = scoring[search.refit]
    elif isinstance(scoring, list | tuple | set):
        scoring = search.refit
    elif scoring is None:
        has_usual_score = type(search.estimator).__module__.startswith(("sklearn.", "imblearn."))
        return "own score" if has_usual_score else None
    is_standard = isinstance(scoring, str) or type(scoring).__module__ == "sklearn.metrics._scorer"
    return scoring if is_standard else None


def _is_pairwise(search: Any) -> bool:
    return any(getattr(search.estimator, name, None) == "precomputed" for name in ("kernel", "metric"))


def _candidates(search: Any) -> list[Settings]:
    if isinstance(search, GridSearchCV):
        return list(ParameterGrid(search.param_grid))
    return list(ParameterSampler(search.param_distributions, search.n_iter, random_state=clone(search).random_state))


def _best_settings(search: Any, scoring: Any, features: Any, labels: Array) -> Settings:
    candidates = _candidates(search)
    scores: list[list[_FoldScore]] = [[] for _ in candidates]
    for train, test in check_cv(search.cv, labels, classifier=is_classifier(search)).split(features, labels):
        rows = Rows(take(features, train), labels[train], take(features, test))
        for result in fit_candidates(search.estimator, candidates, rows):
            try:
                if isinstance(result, Failed):
                    raise result.error
                score = _score(scoring, result.model, result.test, labels[test])
            except Exception:
                if search.error_score == "raise":
                    raise
                score = _FoldScore(search.error_score)
            scores[result.number].append(score)

    means = np.nan_to_num(np.mean([[fold.value for fold in folds] for folds in scores], axis=1), nan=-np.inf)
    tied = np.flatnonzero(means >= means.max() - _NEAR_TIE)
    if len(tied) > 1 and np.isfinite(means.max()):
        exact = [[fold.exactly() if fold.exactly else fold.value for fold in scores[number]] for number in tied]
        return candidates[int(tied[np.mean(exact, axis=1).argmax()])]
    return candidates[int(tied[0])]


def _score(scoring: Any, model: Any, features: Any, labels: Array) -> _FoldScore:
    if scoring == "own score":
        return _FoldScore(float(model.score(features, labels)))
    if scoring == "accuracy":
        return _FoldScore(float(np.mean(np.ravel(model.predict(features)) == labels)))
    if scoring == "roc_auc" and len(model.classes_) == 2:
        has_margin = hasattr(model, "decision_function")
        ranks = np.ravel(model.decision_function(features)) if has_margin else model.predict_proba(features)[:, 1]
        truth = labels == model.classes_[1]
        value = ROC_AUC.of(truth, ranks) if np.isfinite(ranks).all() else np.nan
        return _FoldScore(value, lambda: float(roc_auc_score(truth, ranks)))
    return _FoldScore(float(get_scorer(scoring)(model, features, labels)))
