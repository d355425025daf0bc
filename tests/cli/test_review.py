"""init, several claim files, verify, diff and the assertion for test suites."""

import json
import shutil
import tomllib
from datetime import date
from pathlib import Path

import joblib
import pandas as pd
import pytest
from cases import logistic, numeric
from msgspec import structs

import auditor
from auditor.examples.table import TARGET
from auditor.report import html, pdf

POLICY = """\
required = ["reproduction"]
[[waivers]]
check = "test-size"
reason = "A pilot."
owner = "Risk committee"
expires = 2999-01-01
"""
PASSING = ("--policy", "policy.toml", "--checks", "reproduction,test-size")


@pytest.fixture
def passed(folder, cli):
    Path("policy.toml").write_text(POLICY)
    assert cli("audit", "claim.toml", *PASSING, "--format", "json")[0] == 0
    return Path("audit/audit.json")


def edited(path, change):
    fields = json.loads(path.read_text(encoding="utf-8"))
    change(fields)
    Path("edited.json").write_text(json.dumps(fields))
    return "edited.json"


def test_init_writes_a_claim_that_can_be_audited(folder, cli):
    table = pd.read_csv("patients.csv").assign(
        **{'site\nid = "x"': range(400), "visit_date": pd.date_range("2020", periods=400)}
    )
    table.to_csv("patients.csv", index=False)
    assert cli("init", "claims/new.toml", "--model", "model.joblib", "--data", "patients.csv")[0] == 0
    text = Path("claims/new.toml").read_text()
    keys = tomllib.loads(text)
    assert (keys.pop("claim")[:8], keys) == (
        "roc_auc=",
        {"model": "../model.joblib", "data": "../patients.csv", "target": TARGET},
    )
    assert "fitted on 320 of the 400 rows" in text
    assert '# time = "visit_date"' in text
    assert auditor.audit("claims/new.toml", checks=["reproduction"], repeats=2).finding("reproduction").status == "pass"


def test_init_keeps_what_it_is_told_and_overwrites_nothing(folder, cli):
    files = ("--model", "model.joblib", "--data", "patients.csv")
    assert cli("init", *files)[0] == 2
    assert cli("init", "new.toml", *files, "--test-size", "0.2", "--split-seed", "0", "--stratified")[0] == 0
    record = auditor.audit("new.toml", checks=["reproduction"])
    assert (record.finding("reproduction").status, record.estimate.rows) == ("pass", 80)


def test_init_asks_when_two_columns_could_be_the_outcome(folder, cli):
    pd.read_csv("patients.csv").assign(died=[0, 1] * 200).to_csv("two.csv", index=False)
    code, _, errors = cli("init", "new.toml", "--model", "model.joblib", "--data", "two.csv")
    assert (code, f"{TARGET} and died" in errors, Path("new.toml").exists()) == (2, True, False)


def test_several_claim_files_give_one_summary_and_the_worst_verdict(passed, cli):
    for name in ("a", "b"):
        Path(name).mkdir()
        for file in ("claim.toml", "model.joblib", "patients.csv"):
            shutil.copy(file, name)
    Path("b/claim.toml").write_text(Path("claim.toml").read_text().replace("accuracy=0.8", "accuracy=0.9"))
    both = ("audit", "a/claim.toml", "b/claim.toml", *PASSING, "--format", "json,markdown,junit,sarif")
    code, out, _ = cli(*both)
    assert (code, "FAIL: of 2 claims, 1 fail and 1 pass" in out) == (1, True)
    reports = {path.name: path.read_bytes() for path in Path("audit").iterdir()}
    assert sorted(reports) == [
        "audit-a.json",
        "audit-b.json",
        "audit.md",
        "audit.previous.json",
        "audit.sarif",
        "audit.xml",
    ]
    assert reports["audit.md"].index(b"b/model.joblib") < reports["audit.md"].index(b"a/model.joblib")

    Path("b/claim.toml").write_text(Path("claim.toml").read_text().replace("test-size", "test-sise"))
    code, _, errors = cli(*both)
    assert (code, errors) == (2, "Error: b/claim.toml has an unknown key 'test-sise'. Did you mean 'test-size'?\n")
    assert {path.name: path.read_bytes() for path in Path("audit").iterdir()} == reports


def test_verify_confirms_only_the_audited_files(passed, cli):
    assert cli("verify", passed)[0] == 0
    Path("moved").mkdir()
    for name in ("model.joblib", "patients.csv"):
        Path(name).rename(f"moved/new-{name}")
    files = ("--model", "moved/new-model.joblib", "--data", "moved/new-patients.csv")
    assert cli("verify", passed)[0] == 1
    assert cli("verify", passed, *files, "--rerun")[0] == 0
    assert cli("verify", passed, *files, "--source", "claim.toml")[0] == 1
    assert cli("verify", passed, "--model", "absent.joblib")[0] == cli("verify", "claim.toml")[0] == 2
    Path("policy.toml").write_text(POLICY + "# changed")
    assert cli("verify", passed, *files)[0] == 1
    Path("policy.toml").unlink()
    code, out, _ = cli("verify", passed, *files)
    assert (code, "not checked  The policy" in out) == (0, True)


def test_verify_refuses_any_verdict_but_a_pass(folder, cli):
    cli("audit", "claim.toml", "--checks", "interval", "--format", "json")
    code, out, _ = cli("verify", "audit/audit.json", "--rerun")
    assert (code, "A re-run gives the same record" in out) == (1, True)
    assert cli("verify", edited(Path("audit/audit.json"), lambda fields: fields.update(verdict="pass")))[0] == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda fields: fields["estimate"].update(low=0.88),
        lambda fields: fields.update(headline="Claimed accuracy 0.99."),
        lambda fields: fields["findings"][3].update(status="fail", waiver=None, blocks=False),
        lambda fields: fields["findings"].pop(3),
        lambda fields: fields["policy"].update(margin=0.01),
        lambda fields: fields["policy"].update(waivers=[]),
    ],
    ids=["interval", "headline", "blocks", "finding removed", "policy", "waiver not in the policy"],
)
def test_a_record_that_disagrees_with_itself_does_not_verify(passed, cli, change):
    assert cli("verify", edited(passed, lambda _: None))[0] == 0
    code, out, _ = cli("verify", edited(passed, change))
    assert (code, "has been edited" in out) == (1, True)


def test_a_verdict_changed_to_pass_does_not_verify(folder, cli):
    assert cli("audit", "claim.toml", "--repeats", "1", "--format", "json")[0] == 3
    code, out, _ = cli("verify", edited(Path("audit/audit.json"), lambda fields: fields.update(verdict="pass")))
    assert (code, "give INCONCLUSIVE, not PASS" in out) == (1, True)


def test_only_a_rerun_catches_an_edit_that_agrees_with_the_rest(passed, cli):
    assert (
        cli("verify", edited(passed, lambda fields: fields["findings"][3].update(status="pass", waiver=None)))[0] == 0
    )
    assert cli("verify", "edited.json", "--rerun")[0] == 1


def test_a_pdf_whose_page_one_is_another_audits_does_not_verify(passed, cli):
    record = auditor.load(passed)
    assert cli("verify", record.save("own.pdf"))[0] == 0
    other = structs.replace(record, headline="Claimed accuracy 0.99. On the 80 test rows it is 0.99.")
    Path("swapped.pdf").write_bytes(pdf.render(html.render(other, for_print=True), passed.read_bytes()))
    code, out, _ = cli("verify", "swapped.pdf")
    assert (code, "Page one does not state" in out) == (1, True)


def test_a_record_cannot_make_a_rerun_run_code_or_write_files(passed, cli):
    Path("own.py").write_text("open('ran', 'w')")
    extra = " --trust --module own.py --disagreements written.csv"
    assert (
        cli("verify", edited(passed, lambda fields: fields.update(command=fields["command"] + extra)), "--rerun")[0]
        == 0
    )
    assert not Path("ran").exists() and not Path("written.csv").exists()


def test_each_of_several_claims_can_be_rerun(passed):
    records = auditor.audit("claim.toml", claim=["accuracy=89%", "f1=0.5"], checks=["reproduction"], rule="age > 70")
    for record in records:
        assert auditor.verify(record, rerun=True).steps[-1].text == "A re-run gives the same record."


def test_a_pass_lapses_with_its_waiver(passed, monkeypatch):
    assert auditor.verify(passed)
    monkeypatch.setattr(
        "auditor.record.date", type("Later", (date,), {"today": staticmethod(lambda: date(2999, 1, 2))})
    )
    assert not auditor.verify(passed)


def test_a_pdf_with_no_record_is_bad_input(passed, cli):
    cli("render", passed, "--format", "pdf")
    Path("cut.pdf").write_bytes(Path("audit/audit.pdf").read_bytes()[:5000])
    code, _, errors = cli("verify", "cut.pdf")
    assert (code, len(errors.splitlines())) == (2, 1)


def test_diff_says_what_changed(passed, cli):
    assert cli("diff", passed, passed)[:2] == (0, "Nothing changed. Both verdicts are PASS.\n")
    joblib.dump(joblib.load("model.joblib"), "model.joblib", compress=3)
    cli(
        "audit",
        "claim.toml",
        "--claim",
        "accuracy=0.99",
        "--checks",
        "reproduction",
        "--format",
        "json",
        "--out",
        "new",
    )
    out = cli("diff", passed, "new/audit.json")[1]
    assert "verdict: PASS -> FAIL" in out and "reproduction: Pass -> Fail" in out
    changes = json.loads(cli("diff", passed, "new/audit.json", "--format", "json")[1])["changes"]
    names = {change["name"] for change in changes}
    assert {"claim", "model", "policy", "waivers"} <= names
    assert not {"data", "estimate", "margin"} & names


def test_the_assertion_fails_with_the_verdict():
    X, y = numeric(rows=900)
    model, options = logistic().fit(X, y), {"repeats": 1, "checks": ["reproduction"], "policy": {"required": []}}
    assert auditor.assert_passes(model, X, y, claim="auc=0.7", **options).verdict == "pass"
    with pytest.raises(AssertionError, match=r"(?s)^FAIL: Claimed AUC 0\.99\..*reproduction \(fail\).*Withdraw"):
        auditor.assert_passes(model, X, y, claim="auc=0.99", **options)
