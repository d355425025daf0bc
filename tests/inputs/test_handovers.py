"""What arrives in place of a plain model file."""

import gzip
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from cases import KNOWN_SPLIT, audit, logistic, numeric, parsed, split, status
from pytest import approx
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import auditor
from auditor import InputError
from auditor.inputs import limits
from auditor.inputs.claim import parse_claim
from auditor.tasks import REGRESSION

X, y = numeric()
X_train, X_test, y_train, y_test = split(X, y)
MODEL = logistic().fit(X_train, y_train)
RISK = MODEL.predict_proba(X_test)[:, 1]
AUC = metrics.roc_auc_score(y_test, RISK)
WORDS = y_test.map({0: "no", 1: "yes"}).to_numpy()


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reproduces(model, **options):
    return status(audit(model, X, y, f"auc={AUC:.5f}", **KNOWN_SPLIT, **options), "reproduction") == "pass"


def test_a_model_inside_a_dictionary():
    joblib.dump({"model": MODEL, "auc": 0.9}, "one.joblib")
    joblib.dump({"clf": MODEL[-1], "scaler": MODEL[0]}, "apart.joblib")
    joblib.dump({"old": logistic().fit(X_test, y_test), "new": MODEL}, "two.joblib")
    assert reproduces("one.joblib") and reproduces("apart.joblib") and reproduces("two.joblib", model_key="new")
    with pytest.raises(InputError, match=r"old and new.*--model-key"):
        reproduces("two.joblib")


def test_columns_saved_beside_a_model_fitted_on_arrays():
    order = list(X.columns[::-1])
    assert reproduces({"model": logistic().fit(X_train[order].to_numpy(), y_train), "features": order})


def test_an_mlflow_folder(tmp_path):
    with pytest.raises(InputError, match="MLflow"):
        reproduces(tmp_path)
    (tmp_path / "MLmodel").write_text("flavors:\n  sklearn:\n    pickled_model: model.pkl\n")
    joblib.dump(MODEL, "model.pkl")
    assert reproduces(tmp_path)


def test_a_function_from_the_training_script(tmp_path, cli):
    (tmp_path / "own_steps.py").write_text(
        "import joblib, pandas\n"
        "from sklearn import linear_model, pipeline, preprocessing\n"
        "def halve(rows):\n    return rows / 2\n"
        "if __name__ == '__main__':\n"
        "    table = pandas.read_csv('data.csv')\n"
        "    steps = preprocessing.FunctionTransformer(halve), linear_model.LogisticRegression(max_iter=999)\n"
        "    joblib.dump(pipeline.make_pipeline(*steps).fit(table.drop(columns='y'), table.y), 'model.joblib')\n"
    )
    X.assign(y=y).to_csv("data.csv", index=False)
    subprocess.run([sys.executable, "own_steps.py"], check=True)
    command = [
        "audit",
        "--model",
        "model.joblib",
        "--data",
        "data.csv",
        "--target",
        "y",
        "--claim",
        "auc=0.7",
        "--repeats",
        "1",
        "--format",
        "json",
    ]
    assert all(words in cli(*command)[2] for words in ("__main__.halve", "--trust", "--module"))
    assert all(words in cli(*command, "--trust")[2] for words in ("halve", "--module"))
    assert "--trust" in cli(*command, "--module", "own_steps.py")[2]
    assert cli(*command, "--trust", "--module", "own_steps.py")[0] == 3
    assert auditor.load("audit/audit.json").estimate.value > 0.7


def test_a_model_of_one_text_column():
    rng = np.random.default_rng(0)
    notes = pd.Series(
        [
            " ".join(rng.choice(["pain", "calm", "fever", "well"], 6, p=[0.4, 0.1, 0.4, 0.1] if ill else None))
            for ill in y
        ]
    )
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(notes, y)
    assert audit(model, pd.DataFrame({"note": notes, "y": y}), "y", "auc=0.8").estimate.value > 0.75


class Opaque:
    def predict(self, rows):
        return MODEL.predict(pd.DataFrame(rows, columns=X.columns))

    def predict_proba(self, rows):
        return MODEL.predict_proba(pd.DataFrame(rows, columns=X.columns))


def test_a_model_that_cannot_be_cloned():
    record = audit(Opaque(), X, y, f"auc={AUC:.3f}", **KNOWN_SPLIT)
    assert (record.verdict, record.estimate.value) == ("inconclusive", approx(AUC))
    assert {status(record, check) for check in ("reproduction", "overlap", "no-skill")} == {"pass"}
    assert {status(record, check) for check in ("tuning", "selection")} == {"skipped"}
    assert audit(Opaque(), X, y, "auc=0.99", **KNOWN_SPLIT).verdict == "fail"
    unknown_rows = audit(Opaque(), X, y, "auc=0.8")
    assert (unknown_rows.verdict, unknown_rows.estimate) == ("inconclusive", None)


@pytest.mark.parametrize(
    "columns",
    [
        {"y_true": y_test.to_numpy(), "y_score": RISK},
        {"id": range(60), "label": y_test.to_numpy(), "net": RISK},
        {"truth": WORDS, ".pred_no": 1 - RISK, ".pred_yes": RISK, ".pred_class": np.where(RISK > 0.5, "yes", "no")},
        {"actual": WORDS, "P_no": 1 - RISK},
        {"y": y_test.to_numpy(), "logit": MODEL.decision_function(X_test)},
    ],
    ids=["plain", "one other column", "tidymodels", "SAS, other class", "logits"],
)
def test_stored_predictions(columns):
    pd.DataFrame(columns).to_csv("scores.csv", index=False)
    claims = [f"auc={AUC:.4f}", f"accuracy={MODEL.score(X_test, y_test):.4f}"]
    for record in auditor.audit(predictions="scores.csv", claim=claims):
        assert not [finding.summary for finding in record.findings if finding.crashed]
        assert (record.verdict, status(record, "reproduction"), status(record, "interval")) == (
            "inconclusive",
            "pass",
            "pass",
        )
        assert "--model" in record.finding("tuning").summary
    assert auditor.audit(predictions="scores.csv", claim="auc=0.99").verdict == "fail"


def test_stored_predictions_of_several_classes_and_of_a_quantity():
    rng = np.random.default_rng(0)
    truth, risks = rng.integers(3, size=90), rng.dirichlet(np.ones(3), 90)
    classes = pd.DataFrame(risks, columns=["prob_a", "prob_b", "prob_c"]).assign(kind=np.array(list("abc"))[truth])
    assert auditor.audit(predictions=classes, target="kind", claim="log_loss=1").estimate.value == approx(
        metrics.log_loss(truth, risks)
    )
    values = pd.DataFrame({"observed": risks[:, 0], "fitted": risks[:, 1]})
    assert auditor.audit(predictions=values, claim="r2=0").estimate.value == approx(
        metrics.r2_score(risks[:, 0], risks[:, 1])
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": y_test.to_numpy(), "b": RISK}, "--target"),
        ({"y": y_test.to_numpy(), "first": RISK, "second": RISK}, "--predicted"),
        ({"y": y_test.to_numpy(), "score": 1 - RISK}, "highest for 0"),
        ({"y": y_test.to_numpy(), "score": [np.nan, *RISK[1:]]}, "no prediction"),
    ],
)
def test_ambiguous_predictions_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        auditor.audit(predictions=pd.DataFrame(columns), claim="auc=0.8")


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_BYTES", 100_000), ("MAX_ROWS", 100), ("MAX_COLUMNS", 3), ("MAX_CELLS", 1000)]
)
def test_limits(monkeypatch, tmp_path, limit, value):
    monkeypatch.setattr(limits, limit, value)
    (tmp_path / "data.gz").write_bytes(gzip.compress(pd.concat([X.assign(y=y)] * 20).to_csv(index=False).encode()))
    with pytest.raises(InputError, match="limit"):
        audit(MODEL, "data.gz", "y", "auc=0.8")


def test_a_model_that_decompresses_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    joblib.dump({"model": MODEL, "padding": np.zeros(100_000)}, "model.joblib", compress=3)
    with pytest.raises(InputError, match="once decompressed"):
        reproduces("model.joblib")


def test_any_claim_is_read_to_its_own_rounding_or_refused():
    rng, alphabet = np.random.default_rng(0), list("auc=:%.,-+e0189 r2")
    for _ in range(500):
        score, digits = rng.random() * 10.0 ** rng.integers(-3, 6), rng.integers(2, 8)
        assert parse_claim(f"rmse={score:.{digits}g}", REGRESSION).matches(score)
        assert parse_claim(f"auc={score % 1:.{digits + 1}f}").matches(score % 1)
        try:
            claim = parse_claim("auc" + "".join(rng.choice(alphabet, rng.integers(8))))
        except InputError:
            continue
        assert 0 <= claim.value <= 1 and claim.tolerance <= 0.005


def test_any_layout_of_a_table_reads_back_and_any_damage_is_refused_cleanly():
    rng = np.random.default_rng(0)
    for _ in range(100):
        rows = rng.integers(3, 30)
        table = pd.DataFrame(
            {
                "a b": rng.normal(size=rows).round(2) + 0.0001,
                "note": rng.choice(["x,y", 'p"q', "é;"], rows),
                "y": rng.integers(2, size=rows),
            }
        )
        separator, decimal = [(",", "."), (";", ","), ("\t", "."), ("|", ",")][rng.integers(4)]
        text = rng.choice(["", "\ufeff", "A title\n\n"]) + table.to_csv(index=False, sep=separator, decimal=decimal)
        pd.testing.assert_frame_equal(parsed(text.encode(), "Y"), table)
        damaged = np.frombuffer(text.encode(), np.uint8).copy()
        damaged[rng.integers(len(damaged), size=4)] = rng.choice(list(b'",;\n\r\0 \xff'), 4)
        try:
            assert len(parsed(damaged.tobytes(), "y").columns) > 0
        except InputError as refusal:
            assert "\n" not in str(refusal)
