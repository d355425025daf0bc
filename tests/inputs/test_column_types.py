"""A saved table gives the score that its author got, however pandas would guess its columns."""

import joblib
import numpy as np
import pandas as pd
import pytest
from cases import KNOWN_SPLIT, audit, numeric, split
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import auditor

LEVELS = {
    "None": ["None", "Basic", "Full", "NA"],
    "zeros": ["01067", "02116", "10115", "7"],
    "commas": ["1,2", "1,3", "2,3", "1"],
    "whole numbers": [3, 10, 7, 21],
}
QUIET_CATBOOST = {"iterations": 15, "depth": 3, "verbose": 0, "allow_writing_files": False, "thread_count": 1}


def encoded(encoder, columns=("code",)):
    columns = columns if callable(columns) else list(columns)
    return make_pipeline(make_column_transformer((encoder, columns), remainder="passthrough"), LogisticRegression())


def library(name):
    return pytest.importorskip(name)


# For each: the dtype that its author gave the column, the model, and the keywords of its fit.
MODELS = {
    "an encoder behind an imputer": lambda: (
        object,
        encoded(make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))),
        {},
    ),
    "a selector by dtype": lambda: (
        "category",
        encoded(OneHotEncoder(), make_column_selector(dtype_include="category")),
        {},
    ),
    "HistGradientBoosting": lambda: (
        "category",
        HistGradientBoostingClassifier(max_iter=8, categorical_features="from_dtype"),
        {},
    ),
    "LightGBM": lambda: (
        "category",
        library("lightgbm").LGBMClassifier(n_estimators=8, verbose=-1, min_data_per_group=9),
        {},
    ),
    "XGBoost": lambda: ("category", library("xgboost").XGBClassifier(n_estimators=8, enable_categorical=True), {}),
    "CatBoost": lambda: (object, library("catboost").CatBoostClassifier(**QUIET_CATBOOST), {"cat_features": ["code"]}),
    "category_encoders": lambda: (
        object,
        make_pipeline(library("category_encoders").TargetEncoder(), LogisticRegression()),
        {},
    ),
    "feature-engine": lambda: (
        object,
        make_pipeline(library("feature_engine.encoding").OneHotEncoder(), LogisticRegression()),
        {},
    ),
}


def with_codes(levels, dtype):
    X, y = numeric(400)
    which = np.where(np.random.default_rng(0).random(400) < 0.6, y, np.random.default_rng(1).integers(0, 4, 400))
    return ((X - X.mean()) / X.std()).assign(code=pd.Series(np.array(levels, object)[which].tolist()).astype(dtype)), y


def from_files(tmp_path, model, X, y, claim, **options):
    joblib.dump(model, tmp_path / "model.joblib")
    X.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    checks = ["reproduction", "interval", "event-budget", "learning-curve"]
    return audit(tmp_path / "model.joblib", tmp_path / "data.csv", "y", claim, checks=checks, **options)


@pytest.mark.parametrize("levels", LEVELS)
@pytest.mark.parametrize("name", MODELS)
def test_each_library_is_given_its_own_categories(tmp_path, name, levels):
    dtype, model, keywords = MODELS[name]()
    X, y = with_codes(LEVELS[levels], dtype)
    X_train, X_test, y_train, y_test = split(X, y)
    score = roc_auc_score(y_test, model.fit(X_train, y_train, **keywords).predict_proba(X_test)[:, 1])
    record = from_files(tmp_path, model, X, y, f"auc={score:.3f}", **KNOWN_SPLIT)
    assert record.estimate.value == pytest.approx(score)
    assert record.finding("learning-curve").status != "skipped", "a refit gives the saved model"
    assert not [notice for notice in record.notices if "never met" in notice]


def test_indicator_columns_and_a_class_called_none(tmp_path):
    X, y = with_codes(LEVELS["zeros"], object)
    y = y.map({0: "None", 1: "Apnoea"})
    X_train, X_test, y_train, y_test = split(pd.get_dummies(X), y)
    model = LogisticRegression().fit(X_train, y_train)
    record = from_files(tmp_path, model, X, y, "accuracy=0.5", **KNOWN_SPLIT)
    assert (record.subject.rows, record.estimate.value) == (400, pytest.approx(model.score(X_test, y_test)))


def test_dates_that_the_authors_own_step_takes(tmp_path):
    X, y = numeric()
    X["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(300) % 50, "D")
    model = make_pipeline(FunctionTransformer(lambda table: table.assign(seen=table.seen.dt.day)), LogisticRegression())
    X.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    record = audit(model.fit(X, y), tmp_path / "data.csv", "y", "auc=0.75", checks=["interval"])
    assert record.estimate.value == pytest.approx(cross_val_score(model, X, y, scoring="roc_auc").mean(), abs=0.03)


def test_documents_are_found_beside_other_columns(tmp_path):
    _, y = numeric()
    rng = np.random.default_rng(0)
    documents = pd.Series([" ".join(f"word{n}" for n in rng.integers(0, 30, 8) + 5 * label) for label in y])
    X_train, X_test, y_train, y_test = split(documents, y)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(X_train, y_train)
    table = pd.DataFrame({"id": range(300), "sender": rng.choice(["shop", "bank"], 300), "message": documents})
    record = from_files(tmp_path, model, table, y, "accuracy=0.5", **KNOWN_SPLIT)
    assert record.finding("reproduction").figures["reproduced"] == pytest.approx(model.score(X_test, y_test))


def test_a_sparse_matrix_reaches_the_model_sparse():
    X, y = numeric()
    X_train, X_test, y_train, y_test = split(csr_matrix(X.where(X.median() < X, 0)), y)
    model = library("xgboost").XGBClassifier(n_estimators=5).fit(X_train, y_train)
    score = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
    assert audit(model, X_train, y_train, f"auc={score:.3f}", test=(X_test, y_test)).estimate.value == pytest.approx(
        score
    )


def test_a_refusal_names_the_column(tmp_path):
    X, y = with_codes(["a", "b", "c", "d"], object)
    model = encoded(OneHotEncoder()).fit(X, y)
    with pytest.raises(auditor.InputError, match="column 'code' holds a category that it never met"):
        from_files(tmp_path, model, X.replace({"code": {"d": "e"}}), y, "auc=0.8")


def test_categories_that_were_given_to_fit_are_refitted():
    X, y = numeric(600)
    X["shop"] = (np.random.default_rng(0).integers(0, 20, 600) * 2 + np.where(np.arange(600) % 5, y, 1 - y)).astype(int)
    model = library("lightgbm").LGBMClassifier(n_estimators=10, max_depth=2, verbose=-1, min_data_per_group=5)
    score = cross_val_score(model, X, y, scoring="roc_auc", params={"categorical_feature": ["shop"]}).mean()
    record = audit(model.fit(X, y, categorical_feature=["shop"]), X, y, f"auc={score:.3f}", checks=["interval"])
    assert record.estimate.value == pytest.approx(score, abs=0.02)


@pytest.mark.parametrize("is_scored_logged", [False, True])
@pytest.mark.parametrize(("forward", "inverse"), [(np.log1p, np.expm1), (np.log, np.exp), (np.log10, lambda v: 10**v)])
def test_a_logged_target_is_scored_on_the_claims_scale(forward, inverse, is_scored_logged):
    X, _ = numeric()
    y = np.exp(X["age"] / 15 - 2 + np.random.default_rng(0).normal(0, 0.3, 300))
    model = Ridge().fit(X[:200], forward(y[:200]))
    predicted = model.predict(X[200:])
    pair = (forward(y[200:]), predicted) if is_scored_logged else (y[200:], inverse(predicted))
    claims = [f"rmse={root_mean_squared_error(*pair):.4f}", f"r2={r2_score(*pair):.4f}"]
    records = auditor.audit(model, X[:200], y[:200], test=(X[200:], y[200:]), claim=claims, checks=["reproduction"])
    assert [each.finding("reproduction").status for each in records] == ["pass", "pass"]
    assert ("scale" in records[0].claim.label) == is_scored_logged


@pytest.mark.parametrize(
    "levels", [["a", None, "b", "c"], list(pd.date_range("2024-01-01", periods=4))], ids=["None", "dates"]
)
def test_levels_that_a_file_cannot_spell(tmp_path, levels):
    X, y = with_codes(levels, object if None in levels else "datetime64[ns]")
    X["code"] = X["code"].where(X["code"].notna(), None)
    X_train, X_test, y_train, y_test = split(X, y)
    model = encoded(OneHotEncoder(handle_unknown="ignore")).fit(X_train, y_train)
    record = from_files(tmp_path, model, X, y, "auc=0.5", **KNOWN_SPLIT)
    assert record.finding("reproduction").figures["reproduced"] == pytest.approx(
        roc_auc_score(y_test, model.decision_function(X_test))
    )


def test_columns_by_position(tmp_path):
    X, y = with_codes(LEVELS["whole numbers"], int)
    model = encoded(OneHotEncoder(), [4]).fit(X.to_numpy(), y)
    assert from_files(tmp_path, model, X, y, "auc=0.85").estimate.value > 0.8


@pytest.mark.parametrize("ordered", [False, True])
def test_lightgbms_own_file_keeps_its_categories(tmp_path, ordered):
    X, y = with_codes(LEVELS["whole numbers"], pd.CategoricalDtype([10, 3, 21, 7], ordered))
    X_train, X_test, y_train, y_test = split(X := X.rename(columns={"code": "risk band"}), y)
    model = MODELS["LightGBM"]()[1].fit(X_train, y_train)
    model.booster_.save_model(tmp_path / "model.txt")
    X.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    record = audit(tmp_path / "model.txt", tmp_path / "data.csv", "y", "auc=0.5", checks=["interval"], **KNOWN_SPLIT)
    assert record.estimate.value == pytest.approx(roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))


class AddsASum(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X.assign(total=X.age + X.creatinine)


def test_an_own_first_step_that_adds_a_column():
    X, y = numeric()
    model = make_pipeline(AddsASum(), LogisticRegression()).fit(X, y)
    assert audit(model, X, y, "auc=0.8").estimate.value == pytest.approx(
        cross_val_score(model, X, y, scoring="roc_auc").mean(), abs=0.02
    )
