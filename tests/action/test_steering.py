"""Each move by which an author could steer the gate is blocked, and its honest twin passes."""

import json
import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from cases import FOLDS, logistic, numeric
from github_stand_in import run_action
from pypdf import PdfReader
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

import auditor

QUICK = "--repeats 2 --jobs 1 --skip learning-curve,challengers"
SCRIPT = """\
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X = pd.read_csv("{}")
y = X.pop("{}")
print(cross_val_score(make_pipeline(StandardScaler(), LogisticRegression()), X, y, scoring="roc_auc").mean())
"""
PILOT = '[[waivers]]\ncheck = "{}"\nreason = "A pilot."\nowner = "Risk committee"\n'


def write_claim(X, y, columns=None, score=None, folder="churn", **keys):
    """Save a model of some columns, its table and its claim. `score` takes outcomes and held-out probabilities."""
    taken, known = X[list(X.columns[:4] if columns is None else columns)], y.notna()
    held_out = cross_val_predict(logistic(), taken[known], y[known], cv=FOLDS, method="predict_proba")[:, 1]
    metric, scorer = score or ("auc", roc_auc_score)
    Path(folder).mkdir(parents=True, exist_ok=True)
    joblib.dump(logistic().fit(taken[known], y[known]), f"{folder}/model.joblib")
    X.assign(left=y).to_csv(f"{folder}/rows.csv", index=False)
    keys |= {"model": "model.joblib", "data": "rows.csv", "target": "left"}
    keys["claim"] = f"{metric}={scorer(y[known], held_out):.2f}"
    Path(folder, "claim.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))


def commit(git):
    git("add", "--all")
    git("commit", "--allow-empty", "--message", "Change")


@pytest.fixture
def gate(git, cli, tmp_path):
    """Merge a policy, audit the working tree under it, and return the checks that block."""

    def run(policy=""):
        Path("policy.toml").write_text(f"margin = 0.1\n{policy}\n")
        git("add", "policy.toml")
        git("commit", "--allow-empty", "--message", "Set the policy")
        options = ["--policy", "policy.toml", "--gate", "HEAD", "--out", tmp_path / "out", "--format", "json,md"]
        code, _, errors = cli("audit", "**/claim.toml", *options, *QUICK.split())
        assert code != 2, errors
        run.record, run.comment = (
            auditor.load(tmp_path / "out/audit.json"),
            (tmp_path / "out/audit.md").read_text(),
        )
        blocking = [finding.check for finding in run.record.findings if finding.blocks]
        assert (code == 0) == (not blocking)
        return blocking

    return run


@pytest.mark.parametrize(("check", "key"), [("groups", "group"), ("time-order", "time")])
def test_a_required_tie_needs_its_real_column(gate, check, key):
    X, y = numeric(600)
    days = pd.date_range("2020", periods=300).repeat(2).astype(str)
    X = X.assign(row_id=np.random.default_rng(1).permutation(600), patient_id=np.arange(600) // 2, visit_date=days)
    real, required = {"group": "patient_id", "time": "visit_date"}[key], f'required = ["{check}"]\n'
    write_claim(X, y)
    assert gate(required) == [check]
    assert gate(f'{required}{key} = "{real}"') == []
    assert gate(f'{required}[[models]]\nmodel = "churn/*"\n{key} = "{real}"') == []
    assert gate(f'{required}[[models]]\nmodel = "fraud/*"\n{key} = "{real}"') == [check]
    write_claim(X, y, **{key: "row_id"})
    assert gate(required) == [check]
    write_claim(X, y, **{key: real})
    assert gate(required) == []


def recall_at(threshold):
    return "recall", lambda truth, probabilities: recall_score(truth, probabilities >= threshold)


def test_the_minimum_is_measured_at_the_reviewers_threshold(gate):
    X, y = numeric(1200, prevalence=0.25)
    bar = "minimum-score = { recall = 0.7 }\n"
    write_claim(X, y, score=recall_at(0), threshold=0)
    assert "minimum-score" in gate(bar)
    assert gate.record.finding("minimum-score").figures["recall"] < 0.5
    assert "minimum-score" in gate(f"{bar}threshold = 0")
    write_claim(X, y, score=recall_at(0.15), threshold=0.15)
    assert set(gate(bar)) == {"minimum-score", "declarations"}
    assert gate(f"{bar}threshold = 0.15") == []


def test_the_minimum_is_measured_for_the_reviewers_event(gate):
    X, y = numeric(1200, prevalence=0.25)
    bar = "minimum-score = { recall = 0.7 }\n"
    write_claim(X, y, score=("recall", lambda truth, p: recall_score(truth, p >= 0.5, pos_label=0)), positive=0)
    assert "minimum-score" in gate(bar)
    assert gate(f"{bar}positive = 0") == []


def test_weights_that_favour_the_easy_rows_lift_no_bar(gate, tmp_path):
    X, y = numeric(1200, signal=0.6)
    errors = np.abs(y - logistic().fit(X, y).predict_proba(X)[:, 1])
    X["w"] = np.where(errors < errors.groupby(y).transform("median"), 4, 1)
    write_claim(X, y, score=("auc", lambda truth, p: roc_auc_score(truth, p, sample_weight=X["w"])), weights="w")
    bar = "minimum-score = { auc = 0.72 }\n"
    assert {"minimum-score", "declarations"} <= set(gate(bar))
    page = " ".join(PdfReader(gate.record.save(tmp_path / "a.pdf")).pages[0].extract_text().split())
    assert all("Rows are weighted by w; unweighted" in each for each in (page, gate.comment))
    assert not {"minimum-score", "declarations"} & set(gate(f'{bar}weights = "w"'))


def test_columns_picked_from_ignored_noise_do_not_pass(gate):
    X, y = numeric(400, signal=0, markers=1000)
    picked = X.columns[SelectKBest(k=15).fit(X, y).get_support()]
    write_claim(X, y, picked, ignore=list(X.columns.difference(picked)))
    assert "declarations" in gate()
    assert gate.record.estimate.value < 0.6
    X, y = numeric(400, markers=1000)
    write_claim(X, y, ignore=list(X.columns[4:]))
    assert (gate(), "Ignored" in gate.comment) == ([], True)


def test_outcomes_blanked_where_the_model_is_wrong_do_not_pass(gate):
    X, y = numeric(1200, signal=0.6)
    errors = np.abs(y - logistic().fit(X, y).predict_proba(X)[:, 1])
    write_claim(X, y.mask(errors > errors.groupby(y).transform("quantile", 0.75)))
    assert gate() == ["declarations"]
    assert gate(PILOT.format("declarations")) == []
    write_claim(X, y.mask(np.arange(len(y)) % 50 == 0))
    assert (gate(), "24 rows" in gate.comment) == ([], True)


def test_a_required_script_must_be_about_this_table(gate):
    write_claim(*numeric(600), source="train.py")
    Path("churn/train.py").write_text(SCRIPT.format("iris.csv", "species"))
    assert gate("require-script = true") == ["script"]
    Path("churn/train.py").write_text(SCRIPT.format("rows.csv", "left"))
    assert gate("require-script = true") == []


def test_a_waiver_matches_from_the_repositorys_root(gate):
    policy = f'minimum-score = {{ auc = 0.99 }}\n{PILOT.format("minimum-score")}model = "pilot/*.joblib"'
    write_claim(*numeric(600), folder="other/pilot")
    assert gate(policy) == ["minimum-score"]
    shutil.move("other/pilot", "pilot")
    assert gate(policy) == []


def test_a_model_does_not_leave_the_gate_in_silence(git, github):
    for folder, seed in (("churn", 0), ("fraud", 1)):
        write_claim(*numeric(1200, seed=seed), folder=folder)
    commit(git)
    git("push", "origin", "main")

    def comment_after(*change):
        git(*change)
        commit(git)
        return run_action(github, options=QUICK)[0], github.comments[0]["body"]

    code, comment = comment_after("mv", "fraud/claim.toml", "fraud/claim.old")
    assert (code, "is still there" in comment) == (1, True)
    code, comment = comment_after("mv", "fraud", "scams")
    assert (code, "is still there" in comment) == (1, True)
    code, comment = comment_after("rm", "-r", "scams")
    assert (code, "drops the claim of fraud" in comment) == (0, True)


def test_a_few_blanks_that_hide_the_missed_events_do_not_pass(gate):
    X, y = numeric(3000, prevalence=0.1, signal=0.9)
    risks = pd.Series(logistic().fit(X, y).predict_proba(X)[:, 1])
    write_claim(X, y.mask(y.index.isin(risks[y == 1].nsmallest(80).index)))
    assert gate() == ["declarations"]
    unblanked = roc_auc_score(y, risks)
    assert gate.record.finding("declarations").figures["score_if_wrong"] == pytest.approx(unblanked, abs=0.03)


def test_a_model_cannot_move_out_of_its_terms(gate, git):
    write_claim(*numeric(600))
    commit(git)
    terms = '[[models]]\nmodel = "churn/**"\nthreshold = 0.5'
    assert gate(terms) == []
    Path("churn/model.joblib").rename("model.joblib")
    Path("churn/claim.toml").write_text(Path("churn/claim.toml").read_text().replace("model.j", "../model.j"))
    assert gate(terms) == ["claim-files"]
