import numpy as np
import pandas as pd
import pytest
from cases import KNOWN_SPLIT, audit, cv_claim, logistic, numeric, split, status
from pytest import approx
from sklearn import preprocessing
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from auditor.examples.table import TARGET, patients


def holdout_with(right, rows):
    """An audit in which the model gets exactly `right` of `rows` test rows."""
    outcome = np.arange(200 + rows) % 2
    column = outcome + np.random.default_rng(0).uniform(-0.3, 0.3, len(outcome))
    column[200 + right :] = 1 - column[200 + right :]
    X = column[:, None]
    model = LogisticRegression().fit(X[:200], outcome[:200])
    claim, test = f"accuracy={right / rows:.3f}", (X[200:], outcome[200:])
    return audit(model, X[:200], outcome[:200], claim, test=test, skip="target-proxy")


def test_400_rows_at_15_percent():
    X, y = numeric(400, 0.15)
    finding = audit(logistic().fit(X, y), X, y, "auc=0.8").finding("event-budget")
    assert finding.status == "pass"
    assert finding.figures | {"riley_rows": 0} == {
        "events": 60,
        "predictors": 4,
        "budget": 6,
        "strict_budget": 3,
        "riley_rows": 0,
    }


def test_only_training_rows_are_events():
    X, y = numeric(400, 0.15, markers=1)
    X_train, _, y_train, _ = split(X, y)
    finding = audit(logistic().fit(X_train, y_train), X, y, "auc=0.8", **KNOWN_SPLIT).finding("event-budget")
    assert (finding.status, finding.figures["events"]) == ("warn", 48)


@pytest.mark.parametrize(
    ("branches", "expected"),
    [
        ([(OneHotEncoder(), ["ward"])], 7),
        ([(OneHotEncoder(drop="first"), ["ward"])], 7),
        ([(OneHotEncoder(max_categories=3), [4])], 2),
        ([(OneHotEncoder(), ["ward"]), ("passthrough", slice(0, 2))], 9),
        ([(preprocessing.PolynomialFeatures(2), ["age", "creatinine"])], 5),
        ([(preprocessing.SplineTransformer(n_knots=4), ["age"])], 5),
        ([(PCA(2), ["age", "creatinine", "haemoglobin"])], 2),
        ([(SelectKBest(k=1), ["age", "creatinine", "haemoglobin"])], 3),
        ([(make_pipeline(OneHotEncoder(), SelectKBest(k=2)), ["ward"])], 7),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_predictors_are_counted_as_the_model_sees_them(branches, expected):
    table = patients(200, 0.4, signal=1, seed=0)
    model = make_pipeline(make_column_transformer(*branches), LogisticRegression())
    model.fit(table.drop(columns=TARGET), table[TARGET])
    record = audit(model, table, TARGET, "auc=0.6", checks=["event-budget"], repeats=1)
    assert record.finding("event-budget").figures["predictors"] == expected


def test_every_candidate_counts_where_the_outcome_chose_the_columns(leaky_record):
    assert leaky_record.finding("event-budget").figures["predictors"] == 404


def test_64_of_80():
    record = holdout_with(64, 80)
    figures = record.finding("interval").figures
    assert (figures["wald_low"], figures["wald_high"]) == approx((0.712, 0.888), abs=5e-4)
    assert (record.estimate.low, record.estimate.high) == approx((0.700, 0.873), abs=5e-4)
    assert record.finding("test-size").figures["required_rows"] == 246
    assert (status(record, "test-size"), status(record, "protocol"), record.verdict) == ("warn", "warn", "inconclusive")


@pytest.mark.parametrize(("right", "rows"), [(196, 245), (200, 250), (192, 240), (76, 80), (30, 30), (190, 382)])
def test_status_and_rows_needed_agree(right, rows):
    finding = holdout_with(right, rows).finding("test-size")
    assert (finding.status == "pass") == (rows >= finding.figures["required_rows"])


def test_a_sound_claim_on_enough_data_passes_unless_a_required_check_is_left_out():
    X, y = numeric(1200)
    model, claim = logistic().fit(X, y), cv_claim(logistic(), X, y)
    assert audit(model, X, y, claim).verdict == "pass"
    assert audit(model, X, y, claim, skip="protocol").verdict == "pass"
    skipped = audit(model, X, y, claim, skip="tuning")
    assert (skipped.verdict, status(skipped, "tuning")) == ("inconclusive", "skipped")
    assert audit(model, X, y, claim, policy={"margin": 0.01}).verdict == "inconclusive"


def test_a_claim_above_the_whole_interval_warns(leaky_record):
    assert status(leaky_record, "interval") == "warn"


@pytest.mark.parametrize(
    "metric", ["accuracy", "balanced_accuracy", "precision", "recall", "f1", "auc", "ap", "brier", "log_loss"]
)
def test_no_skill_tells_signal_from_noise(metric):
    for signal, expected in ((2, "pass"), (0, "warn")):
        X, y = numeric(300, 0.3, signal=signal)
        record = audit(logistic().fit(X, y), X, y, f"{metric}=0.5", checks=["no-skill"], repeats=1)
        assert status(record, "no-skill") == expected


@pytest.mark.parametrize(
    ("claim", "protocol", "expected"),
    [
        ("auc=0.6", {"claimed_cv": "stratified:5"}, "pass"),
        ("auc=0.6", {}, "note"),
        ("auc=0.6", {"claimed_cv": "kfold:5"}, "note"),
        ("auc=0.6", {"claimed_cv": "stratified:20"}, "warn"),
        ("auc=0.6", {"claimed_cv": "loo"}, "warn"),
        ("accuracy=0.6", {"claimed_cv": "loo"}, "note"),
        ("auc=0.6", {"test_size": 0.2}, "warn"),
    ],
)
def test_protocol(claim, protocol, expected):
    X, y = numeric(200, 0.15)
    record = audit(logistic().fit(X, y), pd.DataFrame(X), y, claim, checks=["protocol"], repeats=1, **protocol)
    assert status(record, "protocol") == expected
