"""Several classes, quantities, weights, thresholds, several claims and calibration."""

import msgspec
import numpy as np
import pandas as pd
import pytest
from cases import KNOWN_SPLIT, audit, logistic, numeric, split, status
from pytest import approx
from sklearn import metrics
from sklearn.datasets import load_diabetes, make_classification
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, RepeatedKFold, cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeRegressor

import auditor
from auditor.inputs.scorers import task_of_metric

pytestmark = pytest.mark.filterwarnings("ignore")
PLAIN_SPLIT = {"test_size": 0.25, "split_seed": 1}
CLASSES = make_classification(300, 6, n_informative=4, n_classes=3, weights=[0.5, 0.35], random_state=0)
TABLES = {"binary": numeric(), "multiclass": CLASSES, "regression": load_diabetes(return_X_y=True, as_frame=True)}


def holdout(task, model):
    X, y = TABLES[task]
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=1)
    return model.fit(X_train, y_train), X_test, y_test


@pytest.mark.parametrize("task", TABLES)
def test_every_scorer_that_scikit_learn_can_compute_gives_its_score(task, monkeypatch):
    monkeypatch.setattr("auditor.stats.bootstrap._MIN_DRAWS", 20)
    model, X_test, y_test = holdout(
        task, LinearRegression() if task == "regression" else LogisticRegression(max_iter=999)
    )
    scores = {}
    for name in metrics.get_scorer_names():
        if (task_of_metric(name) is None) != (task == "regression"):
            try:
                scores[name] = metrics.get_scorer(name)(model, X_test, y_test)
            except ValueError:
                continue
    assert len(scores) > 10
    for name, score in scores.items():
        record = audit(model, *TABLES[task], f"{name}={score:.6f}", checks=["reproduction", "no-skill"], **PLAIN_SPLIT)
        assert (name, status(record, "reproduction")) == (name, "pass")
        assert abs(record.estimate.value) == approx(abs(score))
        assert record.estimate.low <= record.estimate.value <= record.estimate.high


def test_kappa():
    model, X_test, y_test = holdout("multiclass", GaussianNB())
    expected = metrics.cohen_kappa_score(y_test, model.predict(X_test))
    assert audit(model, *CLASSES, "kappa=0.5", **PLAIN_SPLIT).estimate.value == approx(expected)


def test_several_classes_need_an_average_and_the_rarest_sets_the_budget():
    model = GaussianNB().fit(*CLASSES)
    with pytest.raises(auditor.InputError, match="f1_macro or f1_weighted"):
        audit(model, *CLASSES, "f1=0.6")
    assert (
        audit(model, *CLASSES, "f1_macro=0.6").finding("event-budget").figures["events"]
        == np.bincount(CLASSES[1]).min()
    )


def test_a_class_missing_from_a_training_fold_does_not_shift_the_others():
    X, y = CLASSES[0], np.where(np.arange(300) == 0, -1, CLASSES[1])
    with_stray = audit(LogisticRegression().fit(X, y), X, y, "brier=0.5").estimate.value
    assert with_stray == approx(
        audit(LogisticRegression().fit(*CLASSES), *CLASSES, "brier=0.5").estimate.value, abs=0.03
    )


def test_label_encoded_classes_are_matched_in_sorted_order_and_checked():
    X, y = CLASSES
    model = LogisticRegression().fit(X, y)
    assert (
        audit(model, X, np.array(["a", "b", "c"])[y], "accuracy=0.6").estimate
        == audit(model, X, y, "accuracy=0.6").estimate
    )
    with pytest.raises(auditor.InputError, match="swapped"):
        audit(model, X, np.array(["b", "c", "a"])[y], "accuracy=0.6")


def test_regression_folds_are_scikit_learns_and_a_negative_r2_is_real():
    X, y = TABLES["regression"]
    model, folds = (
        DecisionTreeRegressor(random_state=0).fit(X, y),
        RepeatedKFold(n_splits=10, n_repeats=2, random_state=0),
    )
    record = audit(model, X, y, "r2=-0.15")
    assert record.estimate.fold_scores == approx(cross_val_score(model, X, y, cv=folds))
    assert (status(record, "reproduction"), status(record, "no-skill")) == ("pass", "warn")
    assert audit(model, X, y, "rmse=0.0").verdict == "fail"


def test_leaks_are_found_in_regression():
    X, y = TABLES["regression"]
    wide = X.join(pd.DataFrame(np.random.default_rng(0).normal(0, 0.05, (len(X), 300))).add_prefix("n"))
    kept = wide.loc[:, SelectKBest(f_regression, k=25).fit(wide, y).get_support()]
    claim = f"rmse={-cross_val_score(LinearRegression(), kept, y, scoring='neg_root_mean_squared_error').mean():.1f}"
    found = audit(LinearRegression().fit(kept, y), wide, y, claim).finding("selection")
    assert (found.status, found.figures["inflation"] > 1) == ("fail", True)
    search = GridSearchCV(DecisionTreeRegressor(random_state=0), {"max_depth": [2, 3, 4], "max_features": [2, 5]}).fit(
        X, y
    )
    assert status(audit(search, X, y, f"r2={search.best_score_:.4f}", checks=["tuning"], repeats=1), "tuning") == "fail"
    leaky = X.assign(billed=y * 3.1 + np.random.default_rng(0).normal(0, 9, len(y)))
    assert status(audit(Ridge().fit(leaky, y), leaky, y, "r2=1.00"), "target-proxy") == "warn"


def test_a_stated_threshold():
    X, y = TABLES["binary"]
    X_train, X_test, y_train, y_test = split(X, y)
    model = logistic().fit(X_train, y_train)
    claim = f"recall={metrics.recall_score(y_test, model.predict_proba(X_test)[:, 1] >= 0.2):.3f}"
    assert status(audit(model, X, y, claim, threshold=0.2, **KNOWN_SPLIT), "reproduction") == "pass"
    assert status(audit(model, X, y, claim, **KNOWN_SPLIT), "reproduction") == "fail"
    peeked = float(metrics.roc_curve(y_test, model.predict_proba(X_test)[:, 1])[2][5])
    assert status(audit(model, X, y, claim, threshold=peeked, **KNOWN_SPLIT), "tuning") == "fail"


@pytest.mark.parametrize("in_the_fit", [True, False])
def test_sample_weights(in_the_fit):
    X, y = TABLES["binary"]
    weights = pd.Series(np.random.default_rng(0).gamma(0.7, size=len(y)))
    X_train, X_test, _, y_test = split(X, y)

    def fitted(rows):
        options = {"logisticregression__sample_weight": weights[rows]} if in_the_fit else {}
        return logistic().fit(X.loc[rows], y[rows], **options)

    score = fitted(X_train.index).score(X_test, y_test, sample_weight=weights[X_test.index])
    for model in (fitted(X_train.index), fitted(X.index)):
        record = audit(model, X.assign(w=weights), y, f"accuracy={score:.4f}", weights="w", **KNOWN_SPLIT)
        assert (status(record, "reproduction"), record.estimate.value) == ("pass", approx(score))
        assert ("fitted with the" in record.notices[0]) == in_the_fit
    model = fitted(X_train.index)
    equal = audit(model, X, y, f"accuracy={model.score(X_test, y_test):.3f}", **KNOWN_SPLIT).estimate
    assert record.estimate.high - record.estimate.low > 1.15 * (equal.high - equal.low)


class CountsFits(LogisticRegression):
    fits = 0

    def fit(self, features, labels):
        CountsFits.fits += 1
        return super().fit(features, labels)


def test_several_claims_share_their_refits():
    X, y = CLASSES
    model, counts = CountsFits().fit(X, y), []
    for claims in (["accuracy=0.5"], ["accuracy=0.5", "f1_macro=0.5", "log_loss=1.99"]):
        CountsFits.fits = 0
        records = auditor.audit(model, X, y, claim=claims, repeats=1, jobs=1)
        counts.append(CountsFits.fits)
    assert counts[0] == counts[1]
    alone = auditor.audit(model, X, y, claim="f1_macro=0.5", repeats=1, jobs=1)
    assert msgspec.structs.replace(records[1], command=alone.command) == alone


def test_calibration():
    X, y = numeric(900, 0.2)
    sound = audit(logistic().fit(X, y), X, y, "auc=0.7", checks=["calibration"]).finding("calibration")
    assert (sound.status, sound.figures["slope"]) == ("pass", approx(1, abs=0.1))
    assert sound.figures["brier_low"] < sound.figures["brier"] < sound.figures["brier_high"]
    skewed = LogisticRegression(class_weight="balanced", max_iter=999).fit(X, y)
    found = audit(skewed, X, y, "auc=0.7", checks=["calibration"]).finding("calibration")
    assert (found.status, "too high" in found.summary, found.chart is None) == ("note", True, False)
    from sklearn.svm import SVC

    assert (
        status(audit(SVC().fit(X, y), X, y, "auc=0.7", checks=["calibration"], repeats=1), "calibration") == "skipped"
    )


@pytest.mark.parametrize(("rows", "repeats"), [(4000, 2), (41_000, 1)])
def test_large_tables_get_fewer_repeats(rows, repeats):
    X, y = numeric(rows)
    record = auditor.audit(GaussianNB().fit(X, y), X, y, claim="auc=0.7", checks=["interval"], jobs=1)
    assert len(record.estimate.fold_scores) == 10 * repeats
