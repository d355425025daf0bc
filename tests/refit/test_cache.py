import os
import time

import numpy as np
import pytest
import scipy.stats
from cases import audit, logistic, numeric
from pytest import approx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RandomizedSearchCV,
    RepeatedStratifiedKFold,
    cross_val_score,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import auditor
from auditor.errors import RefitError
from auditor.refit import workers
from auditor.refit.fast_search import inner_score
from auditor.refit.fast_search.inner_score import InnerScore
from auditor.refit.repeats import possible_move

X, y = numeric(120, markers=4)
STEPS = [("scale", StandardScaler(copy=False)), ("select", SelectKBest(k=3)), ("last", LogisticRegression())]
MODELS = {
    "no search": logistic(),
    "near ties": GridSearchCV(Pipeline(STEPS), {"select__k": [1, 2, 5], "last__C": [1, 10, 100]}, scoring="roc_auc"),
    "steps swapped": GridSearchCV(
        Pipeline(STEPS),
        [
            {"scale": [MinMaxScaler(copy=False), "passthrough"], "last": [SVC()], "last__C": [1, 10]},
            {"last": [KNeighborsClassifier()], "last__n_neighbors": [3, 9, 500]},
        ],
        cv=3,
    ),
    "forest grown": GridSearchCV(
        RandomForestClassifier(random_state=0), {"n_estimators": [9, 2, 4], "max_depth": [1, 4]}, cv=2, scoring="f1"
    ),
    "random search": RandomizedSearchCV(
        DecisionTreeClassifier(random_state=0),
        {"min_samples_leaf": scipy.stats.randint(1, 30)},
        n_iter=4,
        cv=KFold(3, shuffle=True, random_state=1),
        scoring={"loss": "neg_log_loss", "hits": "accuracy"},
        refit="hits",
        random_state=2,
    ),
    "search as last step": make_pipeline(StandardScaler(), GridSearchCV(SVC(), {"C": [0.1, 3]}, cv=2)),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_fold_scores_are_scikit_learns(name):
    model = MODELS[name].fit(X.copy(), y)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=1, random_state=0)
    record = audit(model, X, y, "auc=0.7", checks=["interval"], repeats=1)
    assert record.estimate.fold_scores == approx(cross_val_score(model, X, y, cv=folds, scoring="roc_auc"), abs=1e-12)


@pytest.mark.parametrize("model", [GaussianNB(), GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9, 1e-3]})])
def test_repeats_stop_once_the_estimate_is_settled(model):
    table, outcome = numeric(900)
    model.fit(table, outcome)
    short, full = (
        audit(model, table, outcome, "auc=0.6", checks=["interval"], repeats=each).estimate for each in (None, 10)
    )
    repeats = len(short.fold_scores) // 10
    assert repeats < 5 and len(full.fold_scores) == 100
    assert short.fold_scores == full.fold_scores[: 10 * repeats]
    assert short.value == approx(full.value, abs=(full.high - full.low) / 20)
    assert f"repeated {repeats} times of 10, since" in short.method

    # With the lower end of the interval at the policy's minimum, each repeat could change a status.
    at_the_bar = audit(
        model,
        table,
        outcome,
        "auc=0.6",
        checks=["interval"],
        repeats=None,
        policy={"minimum-score": {"auc": short.low}},
    )
    assert len(at_the_bar.estimate.fold_scores) > len(short.fold_scores)


def test_the_possible_move_holds_nineteen_times_in_twenty():
    scores = np.random.default_rng(0).normal(size=(2000, 10))
    moves = np.abs(scores[:, :2].mean(axis=1) - scores.mean(axis=1))
    assert np.mean(moves <= possible_move(np.zeros(2), 1, 10)) == approx(0.954, abs=0.015)
    assert np.isnan(possible_move(np.array([0.8, np.nan]), 0.001, 10))


def test_only_models_of_known_libraries_are_forked_for():
    assert workers.is_safe_to_fork([MODELS["steps swapped"], logistic()])
    assert not workers.is_safe_to_fork([logistic(), FitsOnlyEverything()])
    assert not workers.is_safe_to_fork([logistic(FunctionTransformer(lambda rows: rows))])


@pytest.mark.parametrize("may_fork", [True, False])
def test_the_record_is_the_same_at_any_number_of_jobs(monkeypatch, capsys, may_fork):
    monkeypatch.setattr(workers, "_SECONDS_WORTH_A_START", 0)
    monkeypatch.setattr("auditor.refit.cache.is_safe_to_fork", lambda _: may_fork)
    unseeded = RandomForestClassifier(20).fit(X, y)
    assert audit(unseeded, X, y, "auc=0.95", jobs=2) == audit(unseeded, X, y, "auc=0.95", jobs=1)


def test_the_users_model_and_table_are_left_as_they_were():
    model, table = Pipeline(STEPS).fit(X.copy(), y), X.copy()
    before = model[-1].coef_.copy()
    record = audit(model, table, y, "auc=0.7")
    assert (model[-1].coef_ == before).all()
    assert table.equals(X)
    assert record.estimate == audit(logistic(SelectKBest(k=3)).fit(X, y), X, y, "auc=0.7").estimate


def test_a_search_with_listed_folds_is_still_nested():
    search = GridSearchCV(logistic(), {"logisticregression__C": [0.1, 1]}, cv=list(KFold(3).split(X))).fit(X, y)
    assert audit(search, X, y, "auc=0.7").estimate.method.startswith("nested")


def test_no_more_folds_than_events():
    few, outcome = numeric(100, prevalence=0.06)
    scores = audit(logistic().fit(few, outcome), few, outcome, "auc=0.7").estimate.fold_scores
    assert len(scores) == 2 * 6
    assert None not in scores


def test_an_undefined_fold_is_not_scored_as_zero():
    rare, outcome = numeric(300, prevalence=0.12)
    honest = audit(logistic().fit(rare, outcome), rare, outcome, "precision=0.5").estimate
    assert None in honest.fold_scores
    assert honest.value > np.mean([score or 0 for score in honest.fold_scores])


class FitsOnlyEverything(LogisticRegression):
    def fit(self, features, labels):
        if len(features) < len(X):
            raise ValueError("too few rows")
        return super().fit(features, labels)


def test_a_refit_that_raises_rules_out_a_pass():
    record = auditor.audit(FitsOnlyEverything(max_iter=999).fit(X, y), X, y, claim="auc=0.7", policy={"required": []})
    assert (record.verdict, record.estimate) == ("inconclusive", None)
    assert "too few rows" in record.reason


@pytest.mark.parametrize("may_fork", [True, False])
def test_workers_share_the_tasks_and_a_killed_one_is_reported(monkeypatch, may_fork):
    monkeypatch.setattr(workers, "_SECONDS_WORTH_A_START", 0)
    parent, pool = os.getpid(), workers.Workers(2, may_fork=may_fork)

    def work(fatal):
        if fatal and os.getpid() != parent:
            os._exit(1)
        time.sleep(0.01)
        return os.getpid()

    results = pool.map(work, [False] * 6000)
    assert any(process != parent for _, process in results)
    results.close()
    with pytest.raises(RefitError, match="worker"):
        list(pool.map(work, [True] * 6000))


def test_a_category_with_one_row_does_not_stop_the_folds():
    table = X.assign(ward=["rare", *["a", "b"] * 59, "a"])
    encode = make_column_transformer((OneHotEncoder(), ["ward"]), remainder=StandardScaler())
    assert audit(make_pipeline(encode, LogisticRegression()).fit(table, y), table, y, "auc=0.7").estimate is not None


def test_a_recipe_that_needs_many_rows_keeps_its_verdict_without_the_small_samples():
    table, outcome = numeric(1200)
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(200)).fit(table, outcome)
    record = audit(model, table, outcome, "auc=0.75", repeats=1)
    assert (record.verdict, len(record.finding("learning-curve").chart.series[0].x)) == ("pass", 3)


def test_folds_may_choose_models_with_and_without_probabilities():
    search = GridSearchCV(Pipeline(STEPS), {"last": [SVC(), KNeighborsClassifier(9)]}, cv=2).fit(X.copy(), y)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=2, random_state=0)
    by_hand = cross_validate(search, X, y, cv=folds, scoring="roc_auc", return_estimator=True)
    assert len({type(each.best_estimator_[-1]) for each in by_hand["estimator"]}) == 2
    assert audit(search, X, y, "auc=0.7").estimate.fold_scores == approx(by_hand["test_score"], abs=1e-12)


def test_scikit_learn_takes_over_a_search_whose_shortcut_is_wrong(monkeypatch):
    X, y = numeric()
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [1, 3, None]}, scoring="roc_auc").fit(
        X, y
    )

    def fold_scores(**options):
        return audit(search, X, y, "auc=0.7", checks=["interval"], repeats=1, **options).estimate.fold_scores

    right, score = fold_scores(), inner_score.score
    monkeypatch.setattr(inner_score, "score", lambda *given: InnerScore(1 - score(*given).exact))
    assert fold_scores() == right
    monkeypatch.setattr(inner_score, "score", None)
    assert fold_scores(plain_search=True) == right
