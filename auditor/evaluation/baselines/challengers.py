"""Simple models that the audited one ought to beat."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from auditor.inputs.case import Case
from auditor.privacy import MAX_HIDDEN_ROWS
from auditor.record import Table
from auditor.refit.cache import RefitCache
from auditor.refit.job import thinned
from auditor.stats.association import filled
from auditor.stats.metrics import ACCURACY
from auditor.wording import number, rounded

# The tree is printed, so no leaf, and no level that it names, may be of so few rows that it must be hidden.
_MIN_IN_LEAF, _MIN_IN_FOREST_LEAF = MAX_HIDDEN_ROWS + 1, 15
# A tree of four leaves learns nothing more from further rows or weaker columns, though it must sort them all.
ROWS_FOR_A_SMALL_TREE, COLUMNS_FOR_A_SMALL_TREE = 20_000, 500


def _weighting(case: Case) -> dict[str, Any]:
    """Without weights a challenger seldom calls a rare class, and would lose on recall or F1 for that alone."""
    is_by_class = case.metric.needs == "labels" and case.metric is not ACCURACY and case.outcome.threshold is None
    if is_by_class:
        return {"class_weight": "balanced"}
    return {}


def weightings(case: Case, challenger: Any) -> list[Any]:
    """Return the challenger with and without class weights, where the metric turns on its calls."""
    names = [name for name in challenger.get_params() if name.endswith("class_weight")]
    if case.metric.needs != "labels" or (case.metric is ACCURACY and case.outcome.threshold is None):
        return [challenger]
    return [clone(challenger).set_params(**dict.fromkeys(names, weight)) for weight in (None, "balanced")]


def _with_gaps_filled(numbers: pd.DataFrame, *steps: Any) -> Any:
    if numbers.isna().any(axis=None):
        imputer = [SimpleImputer(strategy="median", keep_empty_features=True)]
    else:
        imputer = []
    return make_pipeline(*imputer, *steps)


def linear(case: Case, numbers: pd.DataFrame) -> Any:
    is_continuous = not case.outcome.task.has_classes
    if is_continuous:
        last = linear_model.Ridge()
    else:
        last = linear_model.LogisticRegression(max_iter=300, **_weighting(case))
    return _with_gaps_filled(numbers, StandardScaler(), last)


def _tuned(case: Case, numbers: pd.DataFrame, *, is_l1: bool) -> Any:
    model, strengths = linear(case, numbers), np.logspace(-2, 2, 5)
    name, last = model.steps[-1]
    if not case.outcome.task.has_classes:
        model.steps[-1] = (name, linear_model.Lasso() if is_l1 else last)
        grid = {f"{name}__alpha": strengths * (0.01 * case.outcome.truth.std() if is_l1 else 10)}
        return GridSearchCV(model, grid, cv=3, scoring="neg_mean_squared_error")
    if is_l1:
        # scikit-learn 1.8 replaced `penalty` with `l1_ratio`.
        if last.get_params().get("penalty") == "l2":
            penalty: dict[str, Any] = {"penalty": "l1"}
        else:
            penalty = {"l1_ratio": 1}
        last.set_params(solver="liblinear" if case.outcome.task.has_event else "saga", **penalty)
    return GridSearchCV(model, {f"{name}__C": strengths}, cv=3, scoring="neg_log_loss")


def _tree(case: Case, numbers: pd.DataFrame, depth: int) -> Any:
    kind = case.outcome.task.learners.tree
    tree = kind(max_depth=depth, min_samples_leaf=_MIN_IN_LEAF, **_weighting(case))
    if numbers.shape[1] <= COLUMNS_FOR_A_SMALL_TREE:
        return _with_gaps_filled(numbers, tree)
    return _with_gaps_filled(numbers, _strongest_columns(case), tree)


def _strongest_columns(case: Case) -> SelectKBest:
    return SelectKBest(f_classif if case.outcome.task.has_classes else f_regression, k=COLUMNS_FOR_A_SMALL_TREE)


def _forest(case: Case, numbers: pd.DataFrame) -> Any:
    kind = case.outcome.task.learners.forest
    return _with_gaps_filled(numbers, kind(min_samples_leaf=_MIN_IN_FOREST_LEAF, **_weighting(case)))


def booster(case: Case, **settings: Any) -> Any:
    return case.outcome.task.learners.booster(early_stopping=False, **_weighting(case), **settings)


CHALLENGERS: dict[str, tuple[str, Callable[[Case, pd.DataFrame], Any]]] = {
    "linear": ("Penalised linear model", linear),
    "tree2": ("Tree of depth 2", lambda case, numbers: _tree(case, numbers, 2)),
    "l1": ("Tuned lasso", lambda case, numbers: _tuned(case, numbers, is_l1=True)),
    "l2": ("Tuned ridge", lambda case, numbers: _tuned(case, numbers, is_l1=False)),
    "tree3": ("Tree of depth 3", lambda case, numbers: _tree(case, numbers, 3)),
    "forest": (f"Forest with leaves of {_MIN_IN_FOREST_LEAF}", _forest),
    "boosting": (
        "Shallow boosting",
        lambda case, _: booster(case, max_depth=2, learning_rate=0.03, max_iter=200),
    ),
}


def readable_tree(refits: RefitCache, numbers: pd.DataFrame) -> Table:
    """Return the tree of depth 2, fitted on the training rows, as one line for each leaf."""
    case, outcome = refits.case, refits.case.outcome
    rows = case.train
    values, truth = filled(numbers.to_numpy()[rows]), outcome.truth[rows]
    some = thinned(np.arange(len(rows)), ROWS_FOR_A_SMALL_TREE, case.options.seed)
    if numbers.shape[1] > COLUMNS_FOR_A_SMALL_TREE:
        kept = refits.fit_challenger(_strongest_columns(case), values, outcome.labels[rows]).get_support()
        numbers, values = numbers.loc[:, kept], values[:, kept]
    nodes = refits.fit_challenger(_tree(case, numbers, 2)[-1], values[some], outcome.labels[rows][some]).tree_
    lines = []

    def descend(node: int, conditions: list[str], members: Any) -> None:
        if nodes.children_left[node] >= 0:
            name, cut = str(numbers.columns[nodes.feature[node]]), nodes.threshold[node]
            is_low = values[:, nodes.feature[node]].astype(np.float32) <= cut
            is_level = name not in case.kinds
            if is_level:
                low, high = (name.replace(" = ", " ≠ ", 1), name)
            else:
                low, high = (f"{name} ≤ {rounded(cut, 4)}", f"{name} > {rounded(cut, 4)}")
            descend(nodes.children_left[node], [*conditions, low], members & is_low)
            descend(nodes.children_right[node], [*conditions, high], members & ~is_low)
            return
        answer = number(float(truth[members].mean()))
        if outcome.task.has_classes:
            if outcome.task.has_event:
                named = 1
            else:
                named = int(np.bincount(truth[members]).argmax())
            answer = f"{np.mean(truth[members] == named):.0%} are “{outcome.class_names[named]}”"
        lines.append([" and ".join(conditions) or "always", f"{members.sum():,}", answer])

    descend(0, [], np.ones(len(rows), dtype=bool))
    return Table(["The tree of depth 2: if", "Rows", "Then"], lines)
