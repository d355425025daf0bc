"""What the table only suggests is measured: each kind beside a twin in which it does no harm."""

import numpy as np
import pandas as pd
import pytest
from cases import audit, cv_claim, logistic, numeric, split, status
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import SMOTE, RandomOverSampler
from pytest import approx
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GroupKFold, LeaveOneOut, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

from auditor.examples import models as examples

X, y = numeric(700, 0.3, signal=0.9)
TREE = DecisionTreeClassifier(min_samples_leaf=8, random_state=0)


def audited(model, table, outcome, check, metric="roc_auc", extra=None, **options):
    claim = cv_claim(model, table, outcome, metric)
    data = table.assign(**extra or {})
    return audit(model.fit(table, outcome), data, outcome, claim, checks=[check, "interval"], repeats=1, **options)


SUBJECTS = np.random.default_rng(0).permutation(np.repeat(np.arange(120), 5))
VISITS = (X.iloc[SUBJECTS] + np.random.default_rng(1).normal(0, 0.2, (600, 4)) * X.std().to_numpy()).reset_index(
    drop=True
)
VISITED = y.iloc[SUBJECTS].reset_index(drop=True)
LABELS = {
    "customerID": SUBJECTS,
    "file": [f"scan-{each}-{row}.png" for row, each in enumerate(SUBJECTS)],
    "tag": [f"K{each}" for each in SUBJECTS],
}


@pytest.mark.parametrize("name", LABELS)
def test_a_column_that_looks_like_a_subject_is_tried_as_one(name):
    model, extra = ExtraTreesClassifier(10, random_state=0), {name: LABELS[name]}
    record = audited(model, VISITS, VISITED, "groups", extra=extra)
    grouped = cross_val_score(model, VISITS, VISITED, groups=SUBJECTS, cv=GroupKFold(10), scoring="roc_auc").mean()
    assert (status(record, "groups"), name in record.reason) == ("warn", True)
    assert record.estimate.value == approx(grouped, abs=0.07)
    assert status(audited(logistic(), VISITS, VISITED, "groups", extra=extra), "groups") == "note"


def test_an_author_who_kept_the_subjects_apart_is_not_warned_and_a_waiver_keeps_the_rows_mixed():
    model, data = ExtraTreesClassifier(10, random_state=0).fit(VISITS, VISITED), VISITS.assign(subject=SUBJECTS)
    grouped = cross_val_score(model, VISITS, VISITED, groups=SUBJECTS, cv=GroupKFold(5), scoring="roc_auc").mean()
    assert status(audit(model, data, VISITED, f"auc={grouped:.2f}", checks=["groups"], repeats=1), "groups") == "note"
    waivers = [{"check": "groups", "reason": "It serves these same patients.", "owner": "Risk committee"}]
    record = audit(model, data, VISITED, "auc=0.98", checks=["groups"], repeats=1, policy={"waivers": waivers})
    assert (status(record, "groups"), record.estimate.value > grouped + 0.2) == ("warn", True)


def test_with_groups_every_count_is_of_subjects():
    train = SUBJECTS < 90
    model = logistic().fit(VISITS[train], VISITED[train])
    data, claim = VISITS.assign(subject=SUBJECTS), f"accuracy={model.score(VISITS[~train], VISITED[~train]):.3f}"
    record = audit(model, data[train], VISITED[train], claim, test=(data[~train], VISITED[~train]), group="subject")
    assert record.finding("event-budget").figures["events"] == y[:90].sum()
    assert "30 subjects" in record.finding("protocol").summary
    assert "30 subjects" in record.finding("test-size").summary


def test_a_column_that_looks_like_a_date_is_tried_as_one():
    rng, dates = np.random.default_rng(0), {"sold": pd.date_range("2021-01-01", periods=700).strftime("%Y-%m-%d")}
    drifting = pd.DataFrame(rng.normal(size=(700, 3)).cumsum(axis=0)).add_prefix("x")
    price = pd.Series(rng.normal(size=700).cumsum())
    claim = f"r2={KNeighborsRegressor().fit(drifting[::2], price[::2]).score(drifting[1::2], price[1::2]):.2f}"
    record = audit(KNeighborsRegressor().fit(drifting, price), drifting.assign(**dates), price, claim, repeats=1)
    assert (status(record, "time-order"), record.estimate.value < record.claim.value - 0.2) == ("warn", True)
    assert status(audited(logistic(), X, y, "time-order", extra=dates), "time-order") == "note"


def test_in_a_panel_the_baseline_is_each_units_last_value_and_only_a_copy_of_the_outcome_is_a_proxy():
    rng = np.random.default_rng(0)
    sales = rng.normal(size=(60, 20)).cumsum(axis=0) + rng.normal(0, 20, 20)
    table = pd.DataFrame({"last": sales[:-1].ravel(), "week": np.repeat(range(59), 20), "shop": np.tile(range(20), 59)})
    outcome = pd.Series(sales[1:].ravel())

    def record_of(columns):
        model = Ridge().fit(columns.drop(columns=["week", "shop"]), outcome)
        return audit(
            model, columns, outcome, "rmse=1.0", time="week", group="shop", checks=["no-skill", "target-proxy"]
        )

    record = record_of(table)
    assert (status(record, "no-skill"), status(record, "target-proxy")) == ("warn", "pass")
    assert record.finding("no-skill").figures["other_score"] == approx(1, abs=0.1)
    assert record.overview.reference.value == record.finding("no-skill").figures["other_score"]
    assert status(record_of(table.assign(tax=outcome / 5)), "target-proxy") == "warn"


@pytest.mark.parametrize("handed_over", ["seed", "files", "size only"])
def test_the_best_of_many_splits_warns_and_an_ordinary_one_does_not(handed_over):
    table, outcome = numeric(1400, 0.4)

    def fitted(seed):
        a, b, c, d = train_test_split(table, outcome, test_size=0.25, random_state=seed)
        return (model := logistic().fit(a, c)).score(b, d), seed, model, (a, c), (b, d)

    ranked = sorted(map(fitted, range(20_000, 20_060)), key=lambda each: each[0])
    for (score, seed, model, train, test), expected in ((ranked[-1], "warn"), (ranked[35], "pass")):
        rows = train if handed_over == "files" else (table, outcome)
        options = {
            "seed": {"test_size": 0.25, "split_seed": seed},
            "files": {"test": test},
            "size only": {"test_size": 0.25},
        }
        model = logistic().fit(table, outcome) if handed_over == "size only" else model
        record = audit(model, *rows, f"accuracy={score:.3f}", checks=["protocol"], **options[handed_over])
        assert status(record, "protocol") == expected
        assert record.estimate.value == approx(ranked[30][0], abs=0.015)


def test_gaps_filled_by_class_fail_and_are_filled_again():
    gaps = X.creatinine.mask(np.random.default_rng(0).random(700) < 0.4)
    honest = audited(TREE, X.assign(creatinine=gaps.fillna(gaps.mean())), y, "preprocessing")
    record = audited(TREE, X.assign(creatinine=gaps.fillna(gaps.groupby(y).transform("mean"))), y, "preprocessing")
    assert (status(honest, "preprocessing"), status(record, "preprocessing")) == ("note", "fail")
    assert record.estimate.value == approx(honest.estimate.value, abs=0.02)
    in_events_only = X.assign(creatinine=X.creatinine.mask(gaps.isna() & (y == 1), 91.37))
    assert status(audited(TREE, in_events_only, y, "preprocessing"), "preprocessing") == "warn"


@pytest.mark.parametrize("count", [1, 6, 25])
def test_any_number_of_proxies_is_found_and_left_out(count):
    made = pd.DataFrame(np.random.default_rng(0).normal(size=(700, count)) + 4.0 * y.to_numpy()[:, None]).add_prefix(
        "p"
    )
    record = audited(logistic(), X.join(made), y, "target-proxy")
    assert (status(record, "target-proxy"), record.estimate.value < 0.8) == ("warn", True)


def test_columns_past_the_limit_are_not_passed(monkeypatch):
    assert status(audited(logistic(), X, y, "target-proxy"), "target-proxy") == "pass"
    monkeypatch.setattr("auditor.leakage.target._MAX_COLUMNS_ONE_BY_ONE", 2)
    assert audited(logistic(), X, y, "target-proxy").finding("target-proxy").not_ruled_out


@pytest.mark.parametrize(
    ("name", "expected"), [("days_to_event", "warn"), ("FollowUp", "warn"), ("tumour_size", "note")]
)
def test_one_column_ahead_of_all_the_rest(name, expected):
    column = np.random.default_rng(0).gamma(4, np.where(y, 25, 60)).round()
    record = audited(logistic(), X.assign(**{name: column}), y, "target-proxy")
    assert (status(record, "target-proxy"), record.estimate.value < 0.8) == (expected, expected == "warn")


def test_thinned_test_rows_flatter_precision_and_not_an_auc():
    table, outcome = numeric(4000, 0.1, signal=1.5)
    X_train, X_test, y_train, y_test = split(table, outcome)
    kept = y_test.groupby(y_test).head(y_test.sum()).index
    model, test = logistic().fit(X_train, y_train), (X_test.loc[kept], y_test[kept])
    record = audit(model, X_train, y_train, "precision=0.95", test=test, checks=["resampling"], repeats=1)
    assert status(record, "resampling") == "warn"
    assert record.estimate.value == approx(float(cv_claim(logistic(), table, outcome, "precision")[10:]), abs=0.05)
    assert status(audit(model, X_train, y_train, "auc=0.8", test=test, checks=["resampling"]), "resampling") == "note"


def test_a_mean_over_one_row_folds_is_named():
    table, outcome = X[:50].drop(columns="age"), X.age[:50]
    scores = cross_val_score(LinearRegression(), table, outcome, cv=LeaveOneOut(), scoring="neg_mean_squared_error")
    model = LinearRegression().fit(table, outcome)

    def finding(rmse):
        return audit(model, table, outcome, f"rmse={rmse:.3f}", claimed_cv="loo", repeats=1).finding("reproduction")

    assert "folds of one row" in finding(np.sqrt(-scores).mean()).summary
    assert finding(np.sqrt(-scores.mean())).status == "pass"


def test_columns_picked_by_the_models_own_importances_or_by_forward_selection():
    wide, outcome = numeric(150, markers=60, signal=0.4)
    forest = RandomForestClassifier(15, max_depth=4, random_state=517)
    forward = SequentialFeatureSelector(LinearRegression(), n_features_to_select=7, cv=[(wide.index, wide.index)])
    choices = [
        np.argsort(-forest.fit(wide, outcome).feature_importances_)[:8],
        forward.fit(wide, outcome).get_support(),
    ]
    for model, kept in zip((forest, logistic()), choices, strict=True):
        claim = cv_claim(model, wide.iloc[:, kept], outcome)
        record = audit(model.fit(wide.iloc[:, kept], outcome), wide, outcome, claim, checks=["selection"], repeats=1)
        assert status(record, "selection") in ("warn", "fail")


def test_rounded_copies_in_a_test_file_are_left_out():
    X_train, X_test, y_train, y_test = split(X + np.random.default_rng(0).random(X.shape) / 10, y)
    model = ExtraTreesClassifier(10, random_state=0).fit(X_train, y_train)
    test = pd.concat([X_test, X_train[:60].round(1)]), pd.concat([y_test, y_train[:60]])
    record = audit(model, X_train, y_train, f"accuracy={model.score(*test):.3f}", test=test, checks=["overlap"])
    assert (status(record, "overlap"), record.finding("overlap").figures["copies"]) == ("fail", 60)
    assert record.estimate.value == approx(model.score(X_test, y_test))


def test_copies_matter_only_to_a_model_that_memorises_them():
    rows = np.concatenate([np.arange(700), np.arange(250)])
    table, outcome = X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)
    statuses = [
        status(audited(model, table, outcome, "overlap"), "overlap") for model in (KNeighborsClassifier(1), logistic())
    ]
    assert statuses == ["warn", "note"]


def test_a_split_made_after_smote_is_not_scored_on_its_real_rows_alone():
    X_train, X_test, y_train, y_test = split(*SMOTE(random_state=0).fit_resample(X, y))
    model = KNeighborsClassifier(1).fit(X_train, y_train)
    claim = f"accuracy={model.score(X_test, y_test):.3f}"
    record = audit(model, X_train, y_train, claim, test=(X_test, y_test), checks=["resampling"], repeats=1)
    assert status(record, "resampling") == "fail"
    assert record.estimate.rows == approx(700, abs=3)


def test_the_scripts_own_split_is_held_against_the_claim(tmp_path):
    (tmp_path / "train.py").write_text(
        "import pandas as pd\nX = pd.read_csv(path)\ny = X.pop('readmitted')\n"
        "a, b, c, d = train_test_split(X, y, train_size=0.7, random_state=77777)\n"
        "print(KNeighborsClassifier().fit(a, c).score(b, d))\n"
    )
    table, outcome = numeric(730)
    model, options = (
        KNeighborsClassifier().fit(table, outcome),
        {"source": tmp_path / "train.py", "checks": "reproduction"},
    )

    def claim_on(seed):
        a, b, c, d = train_test_split(table, outcome, train_size=0.7, random_state=seed)
        return f"accuracy={KNeighborsClassifier().fit(a, c).score(b, d):.4f}"

    own = audit(model, table, outcome, claim_on(77777), **options)
    assert (status(own, "reproduction"), own.estimate.rows) == ("pass", 220)
    assert status(audit(model, table, outcome, claim_on(5), **options), "reproduction") == "warn"
    other = audit(model, table, outcome, claim_on(5), test_size=220, split_seed=5, **options).finding("reproduction")
    assert (other.status, "seed 77777" in other.summary) == ("warn", True)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_smote_on_the_training_file_alone_is_not_accused(is_shuffled):
    X_train, X_test, y_train, y_test = split(*numeric(1000, 0.2))
    X_train, y_train = SMOTE(random_state=0).fit_resample(X_train, y_train)
    order = np.random.default_rng(0).permutation(len(y_train)) if is_shuffled else slice(None)
    model = logistic().fit(X_train.iloc[order], y_train.iloc[order])
    claim = f"accuracy={model.score(X_test, y_test):.3f}"
    record = audit(model, X_train.iloc[order], y_train.iloc[order], claim, test=(X_test, y_test))
    assert (status(record, "resampling"), record.estimate.value) == ("note", approx(model.score(X_test, y_test)))


@pytest.mark.parametrize("sampler", [RandomOverSampler(shrinkage=0.05, random_state=0), SMOTEENN(random_state=0)])
def test_oversampling_that_cannot_be_undone_leaves_no_figure(sampler):
    record = audited(TREE, *sampler.fit_resample(X, y), "resampling")
    assert (status(record, "resampling") in ("warn", "fail"), record.estimate) == (True, None)


def test_a_column_of_mean_outcomes_is_left_out_unless_its_groups_are_large():
    def encoded(levels):
        return X.assign(rate=y.groupby(np.arange(len(y)) % levels).transform("mean").round(4))

    record = audited(logistic(), encoded(200), y, "preprocessing")
    honest = cross_val_score(logistic(), X, y, scoring="roc_auc").mean()
    assert (status(record, "preprocessing"), record.estimate.value) == ("fail", approx(honest, abs=0.02))
    assert status(audited(logistic(), encoded(6), y, "preprocessing"), "preprocessing") == "note"


def test_gaps_filled_by_class_within_subgroups_are_found():
    ward, age = np.arange(len(y)) % 4, X.age.round().mask(np.arange(len(y)) % 3 == 0)
    model = ExtraTreesClassifier(20, random_state=0)
    for keys, expected in (([y, ward], "warn"), ([ward], "note")):
        table = X.assign(age=age.fillna(age.groupby(keys).transform("mean")))
        assert status(audited(model, table, y, "preprocessing"), "preprocessing") == expected


def test_a_second_follow_up_time_goes_with_the_first():
    days = np.random.default_rng(0).exponential(np.where(y, 150, 1000), (2, len(y))).round()
    record = audited(logistic(), X.assign(rtime=days[0], dtime=days[1]), y, "target-proxy")
    assert record.estimate.value == approx(cross_val_score(logistic(), X, y, scoring="roc_auc").mean(), abs=0.02)


def test_one_small_hard_site_is_no_leak():
    example = examples.poor_at_one_site()
    record = audit(example.model, example.table, examples.TARGET, example.claim, checks=["groups", "interval"])
    assert record.estimate.lead.startswith("Cross-validated on all")
