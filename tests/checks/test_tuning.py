from cases import FOLDS, KNOWN_SPLIT, audit, cv_claim, logistic, numeric, split, status
from pytest import approx
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

X, y = numeric(200, markers=6, signal=0.8)
X_train, X_test, y_train, y_test = split(X, y)
GRID = {"max_depth": [2, 5], "max_features": [1, 3], "random_state": [0, 1]}


def search(cv=FOLDS):
    return GridSearchCV(DecisionTreeClassifier(), GRID, cv=cv, scoring="roc_auc")


def finding(model, claim, **options):
    return audit(model, X, y, claim, checks=["tuning"], repeats=1, **options).finding("tuning")


def test_best_score_passed_off_as_a_result_fails_and_is_priced():
    model = search().fit(X, y)
    found = finding(model, f"auc={model.best_score_:.4f}")
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=1, random_state=0)
    nested = cross_val_score(model, X, y, cv=folds, scoring="roc_auc").mean()
    assert found.status == "fail"
    assert found.figures["inflation"] == approx(search(folds).fit(X, y).best_score_ - nested)
    assert finding(model, f"auc={model.best_score_:.3f}").status in ("warn", "fail")


def test_a_search_at_the_end_of_a_pipeline_is_found():
    model = make_pipeline(StandardScaler(), search()).fit(X, y)
    assert finding(model, f"auc={model[-1].best_score_:.4f}").status == "fail"


def test_a_nested_score_passes():
    assert finding(search(3).fit(X, y), cv_claim(search(3), X, y, digits=4)).status == "pass"


def test_a_nested_score_that_equals_best_score_is_not_accused():
    # The same setting wins in every fold, so the two numbers are one.
    model = GridSearchCV(logistic(), {"logisticregression__C": [1e-9, 1]}, scoring="neg_log_loss")
    strong, outcome = numeric(signal=2)
    claim = cv_claim(model, strong, outcome, "neg_log_loss", digits=5, cv=5)
    assert claim.endswith(f"{model.fit(strong, outcome).best_score_:.5f}")
    assert status(audit(model, strong, outcome, claim, checks=["tuning"], repeats=1), "tuning") == "note"


def test_tuned_then_tested_passes_and_its_inner_score_does_not():
    model = search().fit(X_train, y_train)
    assert finding(model, f"auc={get_scorer('roc_auc')(model, X_test, y_test):.3f}", **KNOWN_SPLIT).status == "pass"
    assert finding(model, f"auc={model.best_score_:.3f}", **KNOWN_SPLIT).status == "fail"


def test_without_a_search_tuning_is_not_ruled_out():
    found = finding(logistic().fit(X, y), "auc=0.7")
    assert found.status == "note"
    assert "not ruled out" in found.summary
