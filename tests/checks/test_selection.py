import pytest
from cases import KNOWN_SPLIT, audit, cv_claim, logistic, numeric, split, status
from pytest import approx
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X, y = numeric(200, markers=150, signal=0.9)
X_train, X_test, y_train, y_test = split(X, y)


def top(rows, outcome, count=10):
    return list(rows.columns[SelectKBest(k=count).fit(rows, outcome).get_support()])


def finding(model, claim, **options):
    return audit(model, X, y, claim, checks=["selection"], **options).finding("selection")


def holdout_claim(model, columns=X.columns):
    return f"auc={get_scorer('roc_auc')(model, X_test[columns], y_test):.4f}"


def test_columns_picked_before_cross_validation_fail_and_are_priced():
    kept = top(X, y)
    record = audit(logistic().fit(X[kept], y), X, y, cv_claim(logistic(), X[kept], y))
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=2, random_state=0)
    leaky = cross_val_score(logistic(), X[kept], y, cv=folds, scoring="roc_auc").mean()
    nested = cross_val_score(logistic(SelectKBest(k=10)), X, y, cv=folds, scoring="roc_auc").mean()
    assert status(record, "selection") == "fail"
    assert record.estimate.value == approx(nested, abs=1e-6)
    assert record.finding("selection").figures["inflation"] == approx(leaky - nested, abs=1e-6)
    assert [point.value for point in record.overview.points[1:]] == approx([leaky, nested], abs=1e-6)


def test_columns_named_in_a_column_transformer_are_a_choice_too():
    model = make_pipeline(make_column_transformer((StandardScaler(), top(X, y))), LogisticRegression())
    assert finding(model.fit(X, y), cv_claim(model, X, y)).status == "fail"


def test_columns_picked_before_the_split_fail_and_on_the_training_rows_pass():
    for kept, expected in ((top(X, y), "fail"), (top(X_train, y_train), "pass")):
        model = logistic().fit(X_train[kept], y_train)
        assert finding(model, holdout_claim(model, kept), **KNOWN_SPLIT).status == expected


def test_a_choice_on_unknown_training_rows_is_not_accused():
    kept = top(X_train, y_train)
    model = logistic().fit(X_train[kept], y_train)
    assert finding(model, holdout_claim(model, kept), test_size=0.2).status in ("note", "pass")


def test_a_selector_fitted_before_the_split_fails_and_its_honest_twins_pass():
    selector = SelectKBest(k=10).fit(X, y)
    leaky = make_pipeline(selector, LogisticRegression(max_iter=2000).fit(selector.transform(X_train), y_train))
    assert finding(leaky, holdout_claim(leaky), **KNOWN_SPLIT).status == "fail"
    honest = logistic(SelectKBest(k=10)).fit(X_train, y_train)
    assert finding(honest, holdout_claim(honest), **KNOWN_SPLIT).status == "pass"
    refitted = logistic(SelectKBest(k=10)).fit(X, y)
    assert finding(refitted, holdout_claim(honest), **KNOWN_SPLIT).status == "pass"


def test_a_pipeline_is_judged_by_the_score_that_is_claimed_for_it():
    model = logistic(SelectKBest(k=10)).fit(X, y)
    assert finding(model, cv_claim(model, X, y)).status == "pass"
    assert finding(model, cv_claim(logistic(), X[top(X, y)], y)).status in ("warn", "fail")


def test_a_frozen_selector_does_not_leak_into_the_audit():
    frozen = pytest.importorskip("sklearn.frozen").FrozenEstimator(SelectKBest(k=10).fit(X, y))
    model = make_pipeline(frozen, logistic()).fit(X, y)
    record = audit(model, X, y, cv_claim(model, X, y))
    assert status(record, "selection") == "fail"
    assert record.estimate.value < record.claim.value - 0.05


def test_a_nested_claim_with_a_final_choice_on_all_rows_passes():
    assert finding(logistic().fit(X[top(X, y)], y), cv_claim(logistic(SelectKBest(k=10)), X, y)).status == "pass"


def test_strong_predictors_known_in_advance_are_not_accused():
    wide, outcome = numeric(400, markers=100, signal=2.5)
    known = list(wide.columns[:4])
    assert set(known) == set(top(wide, outcome, 4))
    record = audit(logistic().fit(wide[known], outcome), wide, outcome, cv_claim(logistic(), wide[known], outcome))
    assert status(record, "selection") == "note"
    assert record.finding("event-budget").figures["predictors"] == 4


def test_without_the_other_columns_it_is_not_called_passed():
    kept = X[top(X, y)]
    assert status(audit(logistic().fit(kept, y), kept, y, "auc=0.8"), "selection") == "note"


@pytest.mark.parametrize("model", [logistic(), LogisticRegression(max_iter=2000)], ids=["with a scaler", "bare"])
def test_a_model_fitted_on_a_selectors_array(model):
    kept = SelectKBest(k=10).fit_transform(X, y)
    record = audit(model.fit(kept, y), X, y, cv_claim(model, kept, y), checks=["selection"], repeats=1)
    assert status(record, "selection") in ("warn", "fail")
    assert top(X, y)[0] in record.notices[0]
