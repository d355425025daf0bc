"""Each leak beside its honest twin, and with its input missing."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import KNOWN_SPLIT, audit, cv_claim, logistic, numeric, split, status
from pytest import approx
from sklearn import model_selection
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from auditor import InputError

RECIPES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "recipes.py"))["RECIPES"]
SLOW = (
    "forest",
    "extra trees",
    "gap in medians",
    "mutual information",
    "RFE ",
    "RFECV, inner",
    "SVM",
    "lasso before the split",
)
X, y = numeric(250, markers=2, signal=1.0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in RECIPES if not name.startswith(SLOW)])
def test_a_flaw_is_named_and_its_honest_twin_is_not(name):
    if name.startswith("threshold") and not hasattr(model_selection, "TunedThresholdClassifierCV"):
        pytest.skip("needs scikit-learn 1.5")
    check, is_flawed, build = RECIPES[name]
    given = build(X, y, np.random.default_rng(1))
    record = audit(given.model, given.data, given.outcome, given.claim, checks=[check], repeats=1, **given.options)
    finding = record.finding(check)
    is_harmless = name == "scaler fitted on all rows"
    assert (finding.status in ("warn", "fail")) == (is_flawed and not is_harmless)
    if is_flawed and check != "reproduction":
        assert finding.figures["inflation"] == approx(
            finding.figures["flawed_score"] - finding.figures["repaired_score"]
        )


@pytest.mark.parametrize("check", ["preprocessing", "resampling", "groups", "time-order"])
def test_what_cannot_be_seen_is_not_passed(check):
    assert status(audit(logistic().fit(X, y), X, y, "auc=0.7", checks=[check], repeats=1), check) in ("note", "skipped")


def repeated_subjects():
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(80), 4)
    return X.iloc[rows].reset_index(drop=True) + rng.normal(0, 0.05, (320, X.shape[1])), y.iloc[rows].to_numpy(), rows


def test_groups_widen_the_interval():
    table, outcome, subjects = repeated_subjects()
    model = logistic().fit(table, outcome)
    grouped = audit(
        model, table.assign(subject=subjects), outcome, "auc=0.7", group="subject", checks=["interval"]
    ).estimate
    one_each = audit(model, table[::4], outcome[::4], "auc=0.7", checks=["interval"]).estimate
    assert grouped.high - grouped.low == approx(one_each.high - one_each.low, rel=0.2)


class RefusesToBeScoredOnWhatItKnows(KNeighborsClassifier):
    def fit(self, features, labels):
        self.known_ = np.asarray(features)[:, 0]
        return super().fit(features, labels)

    def predict(self, features):
        first = np.asarray(features)[:, 0]
        assert len(self.known_) == 320 or first.min() > self.known_.max() or self.p != 1
        assert len(self.known_) == 320 or not np.isin(first, self.known_).any()
        return super().predict(features)


@pytest.mark.parametrize("options", [{"group": "first"}, {"time": "first"}], ids=["group", "time"])
def test_inner_and_outer_folds_respect_groups_and_time(options):
    table, outcome, subjects = repeated_subjects()
    table.insert(0, "first", subjects)
    inner = RefusesToBeScoredOnWhatItKnows(p=1 if "time" in options else 2)
    cv = [(np.arange(160), np.arange(160, 320))] * 2
    search = GridSearchCV(inner, {"n_neighbors": [3, 5]}, cv=cv, scoring="accuracy", error_score="raise").fit(
        table, outcome
    )
    assert audit(search, table, outcome, "accuracy=0.5", checks=["interval"], repeats=1, **options).estimate is not None


def test_a_known_split_that_crosses_groups_or_time():
    table, outcome, subjects = repeated_subjects()
    train, test, y_train, y_test = split(table, outcome)
    model = KNeighborsClassifier(3).fit(train, y_train)
    claim, data = f"accuracy={model.score(test, y_test):.3f}", table.assign(subject=subjects)
    record = audit(model, data, outcome, claim, group="subject", **KNOWN_SPLIT)
    assert (status(record, "groups"), status(record, "overlap")) == ("fail", "pass")
    assert record.estimate.value < record.claim.value - 0.2
    assert status(audit(model, data, outcome, claim, time="subject", **KNOWN_SPLIT), "time-order") == "fail"


def test_undeclared_groups_and_times_are_noted():
    table, outcome, subjects = repeated_subjects()
    data = table.assign(code=subjects * 3, seen=pd.date_range("2021-01-01", periods=320).strftime("%d/%m/%Y"))
    record = audit(logistic().fit(table, outcome), data, outcome, "auc=0.7", checks=["groups", "time-order"])
    assert "code" in record.finding("groups").summary
    assert "seen" in record.finding("time-order").summary
    assert {status(record, "groups"), status(record, "time-order")} == {"note"}


def test_a_search_over_groups_is_refitted_without_them():
    table, outcome, subjects = repeated_subjects()
    search = GridSearchCV(LogisticRegression(max_iter=999), {"C": [0.1, 1]}, cv=GroupKFold(3)).fit(
        table, outcome, groups=subjects
    )
    assert audit(search, table, outcome, "auc=0.7", checks=["interval"], repeats=1).estimate is not None


def test_dates_that_could_be_read_two_ways_are_refused():
    dates = [f"{1 + row % 12:02}/{1 + row % 7:02}/2024" for row in range(len(X))]
    with pytest.raises(InputError, match="day first or month first"):
        audit(logistic().fit(X, y), X.assign(seen=dates), y, "auc=0.7", time="seen")


def test_an_easy_problem_and_a_sorted_file_are_only_notes():
    table, outcome = load_breast_cancer(return_X_y=True, as_frame=True)
    assert (
        status(audit(logistic().fit(table, outcome), table, outcome, "auc=0.99", repeats=1), "target-proxy") == "note"
    )
    order = np.argsort(y.to_numpy())
    record = audit(logistic().fit(X, y), X.iloc[order], y.iloc[order], "auc=0.7", checks=["target-proxy"])
    assert (status(record, "target-proxy"), "sorted" in record.finding("target-proxy").summary) == ("note", True)


def test_a_telltale_column_matters_only_if_the_model_uses_it():
    table = X.assign(later=y * 10.0 + np.random.default_rng(0).normal(size=len(y)))
    assert status(audit(logistic().fit(X, y), table, y, "auc=0.7"), "target-proxy") == "pass"
    model = logistic().fit(table, y)
    assert audit(model, table, y, "auc=1.00").estimate.value < 0.85
    assert audit(model, table, y, "auc=1.00", skip="target-proxy").estimate.value > 0.99


@pytest.mark.parametrize("stratify", [None, y], ids=["plain", "stratified"])
@pytest.mark.parametrize(
    "model",
    [
        logistic(),
        LogisticRegression(max_iter=5000, tol=1e-8),
        SVC(),
        KNeighborsClassifier(),
        GaussianNB(),
        DecisionTreeClassifier(),
        RandomForestClassifier(5),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_split_is_recovered_from_what_the_model_remembers(model, stratify):
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42, stratify=stratify)
    score = model.fit(X_train, y_train).score(X_test, y_test)
    record = audit(model, X, y, f"accuracy={score:.2f}", test_size=0.2, checks=["reproduction"])
    assert "recovered" in record.notices[0]
    assert "seed 42" in record.claim.protocol
    assert record.estimate.value == approx(score)


def test_no_split_is_invented_for_a_seed_out_of_reach():
    coarse = (X.median() < X).astype(int).iloc[:, :2]
    X_train, _, y_train, _ = train_test_split(coarse, y, test_size=0.2, random_state=987_654_321)
    record = audit(logistic().fit(X_train, y_train), coarse, y, "accuracy=0.6", test_size=0.2, checks=["reproduction"])
    assert "seed unknown" in record.claim.protocol


def test_a_forgotten_stratified_flag_is_no_failure():
    X_train, X_test, y_train, y_test = split(X, y)
    model = logistic().fit(X_train, y_train)
    claim = f"accuracy={model.score(X_test, y_test):.4f}"
    assert status(audit(model, X, y, claim, test_size=0.2, split_seed=3), "reproduction") == "pass"


def test_a_model_trained_on_other_units_is_not_blamed_for_the_gap():
    strong, outcome = numeric(250, markers=2, signal=2.5)
    scaled = (strong - strong.mean()) / strong.std()
    model = KNeighborsClassifier(15).fit(scaled, outcome)
    finding = audit(model, strong * [1, 1, 1, 1, 1, 900], outcome, cv_claim(model, scaled, outcome)).finding(
        "reproduction"
    )
    assert finding.status == "warn"
    assert "does not give the saved model's predictions" in finding.summary


def test_two_flaws_make_two_steps_on_page_one():
    wide, outcome = numeric(150, markers=100, signal=0.5)
    kept = wide[wide.corrwith(outcome).abs().nlargest(8).index]
    search = GridSearchCV(
        DecisionTreeClassifier(random_state=0), {"max_depth": [2, 4], "max_features": [1, 3]}, cv=3, scoring="roc_auc"
    )
    record = audit(search.fit(kept, outcome), wide, outcome, f"auc={search.best_score_:.5f}", repeats=1)
    labels = [point.label for point in record.overview.points]
    assert labels[2:] == ["Columns chosen inside the folds", "Settings tuned inside the folds"]
    assert record.overview.points[-1].value == record.estimate.value


def test_outcomes_are_shuffled_only_while_the_answer_is_unclear():
    def figures(signal):
        table, outcome = numeric(200, signal=signal, seed=1)
        return (
            audit(logistic().fit(table, outcome), table, outcome, "auc=0.5", checks=["no-skill"])
            .finding("no-skill")
            .figures
        )

    strong, weak, none = map(figures, (2, 0.5, 0))
    assert weak["permutations"] < 40 < none["permutations"]  # with no lead to lose, the shuffles cost no refit
    assert "permutations" not in strong
    assert weak["permutation_p"] == 1 / (weak["permutations"] + 1) <= 0.05
    assert none["permutation_p"] > 0.05


SCRIPT = """
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
table = pd.read_csv("data.csv")
y = table.pop("readmitted")
a, b, c, d = train_test_split(table, y, test_size=0.2, random_state=987654)
"""
HONEST = "print(KNeighborsClassifier(9).fit(a, c).score(b, d))\n"
PEEKING = "best = max(range(1, 30), key=lambda k: KNeighborsClassifier(k).fit(a, c).score(b, d))\n" + HONEST.replace(
    "9", "best"
)


@pytest.mark.parametrize(("ending", "expected"), [(HONEST, "pass"), (PEEKING, "warn"), ("", "note")])
def test_the_script_gives_the_split_and_what_the_model_cannot_show(tmp_path, ending, expected):
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=987654)
    model = KNeighborsClassifier(9).fit(X_train, y_train)
    (tmp_path / "train.py").write_text(SCRIPT + ending)
    X.join(y).to_csv(tmp_path / "data.csv", index=False)
    record = audit(model, X, y, f"accuracy={model.score(X_test, y_test):.2f}", source=tmp_path / "train.py")
    assert status(record, "tuning") == expected
    assert ("seed 987654" in record.claim.protocol) == bool(ending)
    assert bool(record.finding("tuning").locations) == (expected == "warn")
    assert record.inputs[-1].role == "source"
