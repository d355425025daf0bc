"""Subgroups, the operating point, net benefit, external rows and shift."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import audit, logistic, numeric, status
from pypdf import PdfReader
from sklearn import metrics
from sklearn.linear_model import Ridge

import auditor
from auditor.examples import models as examples


def scored(rows=600, levels=3, seed=0):
    rng = np.random.default_rng(seed)
    risk = (1 / (1 + np.exp(1 - 1.5 * rng.normal(size=rows)))).round(4)
    table = {"y": (rng.random(rows) < risk).astype(int), "risk": risk, "site": rng.integers(levels, size=rows)}
    return pd.DataFrame(table).assign(age=rng.normal(60, 10, rows).round(), weight=rng.integers(1, 4, rows))


def of_predictions(table, claim="auc=0.8", **options):
    return audit(None, None, "y", claim, predictions=table, **options)


@pytest.mark.parametrize("weights", [None, "weight"])
def test_subgroups_equal_fairlearns(weights):
    table = scored()
    given = {"sample_weight": table["weight"]} if weights else None
    expected = pytest.importorskip("fairlearn.metrics").MetricFrame(
        metrics=metrics.roc_auc_score,
        y_true=table.y,
        y_pred=table.risk,
        sensitive_features=table.site,
        sample_params=given,
    )
    finding = of_predictions(table, by="site,age", weights=weights).finding("subgroups")
    assert [finding.figures[f"site={level}"] for level in range(3)] == pytest.approx(expected.by_group.tolist())
    assert finding.status in ("pass", "note")
    assert len([name for name in finding.figures if name.startswith("age=")]) == 4 * 3


def test_a_level_at_chance_warns_and_a_tiny_one_is_never_named():
    table = scored().assign(site=lambda each: each.site.map({0: "north", 1: "south", 2: "west"}))
    table.loc[table.site == "west", "risk"] = np.random.default_rng(0).random((table.site == "west").sum())
    table.loc[:9, "site"], table.loc[10:24, "site"] = "Person7", "isle"
    record = of_predictions(table, by="site")
    finding = record.finding("subgroups")
    assert (finding.status, finding.blocks) == ("warn", True)
    assert "site is west" in finding.summary and "Too small to tell: site = isle" in finding.summary
    assert "Person7" not in repr(finding)


@pytest.mark.parametrize("levels", [2, 20])
def test_equal_levels_seldom_warn(levels):
    records = (of_predictions(scored(1000, levels, seed), by="site", checks=["subgroups"]) for seed in range(25))
    assert sum(status(each, "subgroups") == "warn" for each in records) <= 2


def test_repeated_rows_of_a_subject_do_not_narrow_a_levels_interval():
    table = scored(300).assign(subject=range(300))
    once, repeated = (
        of_predictions(each, by="site", group="subject").finding("subgroups").figures
        for each in (table, pd.concat([table] * 4))
    )
    assert repeated["site=0_low"] == pytest.approx(once["site=0_low"], abs=0.015)


@pytest.mark.parametrize(("floor", "expected"), [(0.6, "pass"), (0.8, "warn"), (0.95, "fail")])
def test_the_policys_floor(floor, expected):
    assert (
        status(of_predictions(scored(1200), policy={"by": ["site"], "subgroup-minimum": {"auc": floor}}), "subgroups")
        == expected
    )


@pytest.mark.parametrize("weights", [None, "weight"])
def test_the_operating_point_equals_scikit_learns(weights):
    table = scored()
    pair, given = (table.y, table.risk >= 0.2), {"sample_weight": table.weight if weights else None}
    record = of_predictions(table, "accuracy=0.7", decision_threshold=0.2, weights=weights)
    figures = record.finding("operating-point").figures
    assert [figures[name] for name in ("tn", "fp", "fn", "tp")] == metrics.confusion_matrix(
        *pair, **given
    ).ravel().tolist()
    precision, recall, *_ = metrics.precision_recall_fscore_support(*pair, **given)
    assert [figures[name] for name in ("npv", "ppv", "specificity", "sensitivity")] == pytest.approx(
        [*precision, *recall]
    )
    assert record.estimate.value == pytest.approx(metrics.accuracy_score(table.y, table.risk > 0.5, **given))


def test_net_benefit_equals_dcurves():
    """The values are those of dcurves 1.1.7: dca(table, "y", ["risk"], thresholds=[0.2])."""
    finding = of_predictions(scored(), decision_threshold=0.2).finding("net-benefit")
    assert (finding.figures["net_benefit"], finding.figures["treat_all"]) == pytest.approx((0.19583333, 0.17083333))
    assert finding.status == "pass"


def test_risks_that_are_far_too_low_do_worse_than_treating_all():
    record = of_predictions(scored().assign(risk=lambda each: each.risk / 6), decision_threshold=0.1)
    assert "worse than treating all" in record.finding("net-benefit").summary
    assert status(record, "net-benefit") == "warn"


def test_external_rows_that_differ_and_rows_that_do_not():
    (X, y), (X_alike, y_alike), (X_other, y_other) = (
        numeric(900),
        numeric(900, seed=1),
        numeric(900, 0.1, signal=0.3, seed=2),
    )
    model, X_other = logistic().fit(X, y), X_other.assign(age=X_other.age + 9)
    alike, other, same = (
        audit(model, X, y, "auc=0.8", external=each) for each in ((X_alike, y_alike), (X_other, y_other), (X, y))
    )
    assert [status(each, "external") for each in (alike, other, same)] == ["pass", "warn", "warn"]
    assert other.finding("external").figures["value"] == pytest.approx(
        metrics.roc_auc_score(y_other, model.decision_function(X_other))
    )
    assert [status(each, "shift") for each in (alike, other)] == ["pass", "note"]
    assert other.finding("shift").figures["psi:age"] > 0.25 > alike.finding("shift").figures["psi:age"]
    assert "share of events (10.0% against 35.0%)" in other.finding("shift").summary


def test_the_score_by_period():
    table = scored(1200).assign(day=pd.date_range("2020-01-17", periods=1200).astype(str))
    table.loc[900:, "risk"] = 1 - table.risk[900:]
    record = of_predictions(table, time="day")
    assert "for day from 2022-07" in record.finding("shift").summary
    assert record.subject.period == "January 2020 to April 2023"


@pytest.mark.parametrize(("spread", "expected"), [("± 0.005", "warn"), ("± 0.005 sd", "pass"), ("(0.76-0.84)", "pass")])
def test_a_claimed_interval(spread, expected):
    assert status(of_predictions(scored(), f"auc=0.80 {spread}"), "interval") == expected


def test_only_the_reviewer_can_declare_predictions_external(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (table := scored(900)).to_csv("scores.csv", index=False)
    claim = f"auc={metrics.roc_auc_score(table.y, table.risk):.3f}"
    Path("claim.toml").write_text(f'predictions = "scores.csv"\nclaim = "{claim}"\n')
    assert auditor.audit("claim.toml").verdict == "inconclusive"
    assert auditor.audit("claim.toml", policy={"external": True}).verdict == "pass"
    auditor.audit(external="scores.csv", claim=claim).save("audit.json")
    assert auditor.verify("audit.json", rerun=True)
    Path("claim.toml").write_text(f'predictions = "scores.csv"\nclaim = "{claim}"\nexternal = "scores.csv"\n')
    with pytest.raises(auditor.InputError, match="the reviewer's to choose"):
        auditor.audit("claim.toml")


def test_a_censored_outcome_is_noted_and_others_are_left_alone():
    X, y = numeric()
    times, checks = pd.Series(np.arange(300.0) % 97, name="time"), ["censoring", "operating-point"]
    assert (
        "Survival is not handled"
        in audit(logistic().fit(X, y), X.join(times), y.rename("status"), "auc=0.8", checks=checks)
        .finding("censoring")
        .summary
    )
    assert status(audit(Ridge().fit(X, times), X.assign(event=y), times, "r2=0", checks=checks), "censoring") == "note"
    absent = {"censoring", "net-benefit", "subgroups", "external", "shift"}
    assert not absent & {each.check for each in audit(Ridge().fit(X, times), X, times, "r2=0", checks=checks).findings}


def test_page_one_says_what_is_signed_and_a_pass_takes_four_pages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples.sound_claim().write(tmp_path)
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for words in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Begin"]):
        subprocess.run([*git, *words], check=True)
    record = auditor.audit("claim.toml", name="Readmission <risk>", purpose="triage", repeats=1, jobs=1)
    record.save("audit.pdf")
    pages = PdfReader("audit.pdf").pages
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)[:10]
    text = " ".join(pages[0].extract_text().split())
    assert [
        each
        for each in (
            "Readmission <risk>: triage",
            "LogisticRegression",
            "model.joblib",
            commit,
            "Printed 20",
            "Signature",
        )
        if each not in text
    ] == []
    assert (record.verdict, len(pages) <= 4) == ("pass", True)


def test_a_levels_error_rates_are_at_the_decision_threshold():
    table = scored(levels=1)
    missed = of_predictions(table, by="site", decision_threshold=0.2).finding("subgroups").table.rows[0][4]
    assert float(missed.split()[0]) == pytest.approx(1 - metrics.recall_score(table.y, table.risk >= 0.2), abs=0.005)


@pytest.mark.parametrize("tie", ["time", "group"])
def test_one_year_or_site_has_the_interval_of_its_own_rows(tie):
    table = scored(1200)
    plain, tied = (
        of_predictions(table, by="site", **each).finding("subgroups").figures for each in ({}, {tie: "site"})
    )
    assert tied["site=1_low"] == pytest.approx(plain["site=1_low"], abs=1e-9)


def test_calibration_with_weights_equals_that_of_repeated_rows():
    table = scored().assign(weight=lambda each: 3 - 2 * each.y)  # as when non-events were sampled one in three
    weighted, repeated = (
        each.finding("calibration").figures
        for each in (
            of_predictions(table, weights="weight"),
            of_predictions(table.loc[table.index.repeat(table.weight)]),
        )
    )
    assert [weighted["slope"], weighted["intercept"]] == pytest.approx([repeated["slope"], repeated["intercept"]])
    assert weighted["intercept"] == pytest.approx(-np.log(3), abs=0.2)
