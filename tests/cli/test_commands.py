import json
import shlex
import subprocess
import sys
from types import SimpleNamespace

import joblib
import pandas as pd
import pytest
from cases import logistic
from sklearn.linear_model import LinearRegression

import auditor
from auditor.checks.catalogue import CHECKS, HEADINGS
from auditor.cli.progress import progress_bar
from auditor.examples.table import TARGET

QUICK = ("audit", "claim.toml", "--format", "json")


def imported_by(*arguments):
    script = "import sys; from auditor.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    return set(done.stdout.split())


def test_an_audit_writes_three_reports(folder, cli):
    code, out, errors = cli("audit", "claim.toml")
    assert code == 3
    assert out.startswith("INCONCLUSIVE")
    assert "audit.pdf" in errors
    assert sorted(path.name for path in (folder / "audit").iterdir()) == ["audit.html", "audit.json", "audit.pdf"]
    record = json.loads((folder / "audit" / "audit.json").read_text(encoding="utf-8"))
    assert (record["schema"], record["verdict"], record["claim"]["metric"]) == (1, "inconclusive", "accuracy")


def test_exit_codes(folder, cli):
    (folder / "policy.toml").write_text("required = ['reproduction']\n")
    assert cli(*QUICK, "--policy", "policy.toml", "--checks", "reproduction")[0] == 0
    assert cli(*QUICK, "--claim", "accuracy=99%")[0] == 1
    assert cli("audit", "--no-such-option")[0] == 2


def test_the_recorded_command_gives_the_same_record(folder, cli):
    record = auditor.audit("claim.toml", seed=4, skip=["no-skill"])
    cli(*shlex.split(record.command)[1:], "--format", "json")
    assert auditor.load("audit/audit.json") == record


def test_paths_in_a_claim_file_are_relative_to_it(folder, cli, monkeypatch):
    monkeypatch.chdir(folder.parent)
    assert cli("audit", folder / "claim.toml", "--format", "json", "--out", folder / "out")[0] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model absent.joblib", "absent.joblib"),
        ("--data absent.csv", "absent.csv"),
        ("--target readmited", "Did you mean 'readmitted'"),
        ("--target ward", "8 labels"),
        ("--data one-class.csv", "one class only"),
        ("--data no-age.csv", "age"),
        ("--data other-labels.csv", "the model predicts 0 and 1"),
        ("--model unfitted.joblib", "has not been fitted"),
        ("--model regressor.joblib", "does not suit"),
        ("--model list.joblib", "not a scikit-learn model"),
        ("--claim aucc=0.8", "Unknown metric"),
        ("--claim auc=1.3", "impossible"),
        ("--claim auc=0.8 --claim roc_auc=0.5", "same metric"),
        ("--seed 1 --seed 2", "given 2 times"),
        ("--claim rmse=3", "does not suit"),
        ("--threshold 30", "between 0 and 1"),
        ("--weights ward", "--weights"),
        ("--test-size 4000", "--test-size"),
        ("--test patients.csv", "the same rows"),
        ("--claimed-cv loo", "one protocol"),
        ("--folds 1", "--folds"),
        ("--repeats many", "--repeats"),
        ("--positive 7", "--positive"),
        ("--checks tunning", "Did you mean 'tuning'"),
        ("--policy claim.toml", "unknown key"),
        ("--format docx", "docx"),
        ("--out patients.csv", "not a writable folder"),
    ],
)
def test_bad_input_gets_a_short_message_and_leaves_reports_whole(folder, cli, options, message):
    table = pd.read_csv("patients.csv")
    table.assign(**{TARGET: 0}).to_csv("one-class.csv", index=False)
    table.assign(**{TARGET: table[TARGET] + 5}).to_csv("other-labels.csv", index=False)
    table.drop(columns="age").to_csv("no-age.csv", index=False)
    for name, model in {
        "unfitted": logistic(),
        "regressor": LinearRegression().fit([[0], [1]], [0, 1]),
        "list": [],
    }.items():
        joblib.dump(model, f"{name}.joblib")
    (folder / "audit").mkdir()
    (folder / "audit" / "audit.json").write_text("earlier")
    code, out, errors = cli("audit", "claim.toml", *options.split())
    assert (code, out) == (2, "")
    assert message in errors
    assert len(errors.splitlines()) == 1
    assert (folder / "audit" / "audit.json").read_text() == "earlier"


@pytest.mark.parametrize(
    "line", ["trust = true", "seed = 1", "skip = ['tuning']", "policy = 'lax.toml'", "gate = 'HEAD'"]
)
def test_a_claim_file_may_not_hold_the_reviewers_options(folder, cli, line):
    with (folder / "claim.toml").open("a") as file:
        file.write(line)
    code, _, errors = cli(*QUICK)
    assert code == 2
    assert "reviewer's" in errors


def test_reports_of_an_earlier_audit_are_set_aside(folder, cli):
    cli("audit", "claim.toml", "--format", "json,html")
    cli(*QUICK)
    assert (folder / "audit" / "audit.html").exists()
    cli(*QUICK, "--claim", "accuracy=0.99")
    assert sorted(path.name for path in (folder / "audit").iterdir()) == ["audit.json", "audit.previous.html"]


def test_render_needs_only_the_record(folder, cli):
    cli("audit", "claim.toml", "--format", "json,html")
    assert not {"sklearn", "pandas"} & imported_by("render", "audit/audit.json", "--format", "html", "--out", "again")
    assert (folder / "again" / "audit.html").read_bytes() == (folder / "audit" / "audit.html").read_bytes()
    assert cli("render", "claim.toml")[0] == 2


def test_help_imports_no_numpy():
    assert "numpy" not in imported_by("audit", "--help")


def test_the_demo_fails_its_claim_and_exits_0(tmp_path, cli):
    code, out, _ = cli("demo", "--out", tmp_path, "--format", "json")
    assert (code, out[:4]) == (0, "FAIL")
    assert auditor.load(tmp_path / "audit.json").finding("selection").status == "fail"


@pytest.mark.parametrize("check", CHECKS)
def test_every_check_is_explained(cli, check):
    assert check in cli("explain")[1]
    code, out, _ = cli("explain", check)
    assert code == 0
    assert all(heading in out for heading in HEADINGS)


def test_several_claims_give_one_record_each_and_the_worst_exit_code(folder, cli):
    assert cli(*QUICK, "--claim", "accuracy=0.89", "--claim", "auc=0.99")[0] == 1
    assert sorted(path.name for path in (folder / "audit").iterdir()) == ["audit-accuracy.json", "audit-roc_auc.json"]
    (folder / "audit" / "audit-notes.html").write_text("the reviewer's own")
    cli(*QUICK)
    assert sorted(path.name for path in (folder / "audit").iterdir() if "previous" not in path.name) == [
        "audit-notes.html",
        "audit.json",
    ]


@pytest.mark.parametrize(
    ("where", "fault", "message"),
    [
        ("auditor.refit.cache.predict", KeyboardInterrupt(), "Interrupted"),
        ("auditor.refit.cache.predict", MemoryError(), "out of memory"),
        ("pathlib.Path.write_bytes", OSError(28, "No space left on device"), "No space left"),
    ],
    ids=["Ctrl-C", "memory", "full disk"],
)
def test_a_fault_leaves_no_report_that_could_pass_for_this_runs(folder, cli, monkeypatch, where, fault, message):
    cli(*QUICK)
    earlier = (folder / "audit" / "audit.json").read_bytes()

    def fail(*_):
        raise fault

    monkeypatch.setattr(where, fail)
    code, _, errors = cli(*QUICK, "--seed", "1")
    assert (code, message in errors) == (2, True)
    assert {path.name: path.read_bytes() for path in (folder / "audit").iterdir()} == {"audit.previous.json": earlier}


def test_a_whole_process_writes_the_same_reports_as_the_api(folder):
    """Only a new process draws its reports in a second one."""
    assert subprocess.run([sys.executable, "-m", "auditor", "audit", "claim.toml"], check=False).returncode == 3
    record = auditor.audit("claim.toml")
    assert auditor.load("audit/audit.pdf") == record
    assert record.save("api.html").read_bytes() == (folder / "audit" / "audit.html").read_bytes()


def test_a_log_is_told_how_long_is_left(monkeypatch, capsys):
    clock = iter([0, 0, 20, 20])
    monkeypatch.setattr("auditor.cli.progress.time", SimpleNamespace(monotonic=lambda: next(clock)))
    with progress_bar() as update:
        update("Refitting", 0, 100)
        update("Refitting", 25, 100)
    assert capsys.readouterr().err == "Refitting: 25 of 100, about 60 s left in this step\n"
