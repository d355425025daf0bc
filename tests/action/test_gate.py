import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from github_stand_in import ACTION, ROOT, run_action

from auditor.checks.catalogue import CHECKS
from auditor.errors import InputError
from auditor.examples import models as examples
from auditor.inputs.config.gate import fetch_branch, files_at

TRAIN = """\
import joblib
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X = pd.read_csv("patients.csv")
y = X.pop("readmitted")
{}
score = cross_val_score(model, X, y, cv=5, scoring="roc_auc").mean()
joblib.dump(model.fit(X, y), "model.joblib")
"""
LEAKY = """X = X.loc[:, SelectKBest(k=20).fit(X, y).get_support()]
model = make_pipeline(StandardScaler(), LogisticRegression())"""
FIXED = "model = make_pipeline(SelectKBest(k=4), StandardScaler(), LogisticRegression())"
POLICY = """\
margin = 0.08
require-script = true
minimum-score = { auc = 0.6 }

[[waivers]]
check = "event-budget"
reason = "The markers were screened on purpose."
owner = "Risk committee"
"""
LAX = "".join(f'\n[[waivers]]\ncheck = "{check}"\nreason = "Fine."\nowner = "The author"\n' for check in CHECKS)


def train(steps):
    Path("train.py").write_text(TRAIN.format(steps))
    exec(Path("train.py").read_text(), names := {})
    Path("claim.toml").write_text(
        'model = "model.joblib"\ndata = "patients.csv"\ntarget = "readmitted"\nsource = "train.py"\n'
        f'claim = "roc_auc={names["score"]:.2f}"\n'
    )


def commit(git):
    git("add", "--all")
    git("commit", "--allow-empty", "--message", "Change")


def test_from_a_leaky_claim_to_a_signed_pass(git, github, cli):
    Path("policy.toml").write_text(POLICY)
    examples.patients(300, 0.4, signal=1.2, markers=200, seed=1).drop(columns="ward").to_csv(
        "patients.csv", index=False
    )
    commit(git)
    git("push", "origin", "main")
    git("switch", "--create", "new-model")
    gate = {"policy": "policy.toml", "options": "--repeats 2 --skip learning-curve,challengers"}

    # The claim is leaky, and the branch loosens the policy far enough to pass it.
    train(LEAKY)
    Path("policy.toml").write_text(POLICY + LAX)
    commit(git)
    assert cli("audit", "claim.toml", "--policy", "policy.toml", *gate["options"].split(), "--format", "json")[0] == 0
    code, outputs, summary, _ = run_action(github, **gate)
    assert (code, outputs["verdict"]) == (1, "fail")
    assert summary.startswith("## FAIL") and "train.py, line 11" in summary and "The author" not in summary
    assert summary in github.comments[0]["body"]
    assert cli("verify", Path(outputs["reports"], "audit.pdf"))[0] == 1

    # The pipeline is fixed.
    leaky_model = Path("model.joblib").read_bytes()
    train(FIXED)
    Path("policy.toml").write_text(POLICY)
    commit(git)
    code, outputs, summary, _ = run_action(github, **gate)
    assert (code, outputs["verdict"]) == (0, "pass")
    (comment,) = github.comments
    assert "## PASS" in comment["body"] and "/artifacts/1" in comment["body"]

    # The PDF verifies, until the model is swapped.
    verify = ("verify", Path(outputs["reports"], "audit.pdf"), "--model", "model.joblib", "--data", "patients.csv")
    assert cli(*verify, "--policy", "policy.toml", "--rerun")[0] == 0
    Path("model.joblib").write_bytes(leaky_model)
    code, out, _ = cli(*verify)
    assert (code, "model.joblib is not the audited model" in out) == (1, True)


def test_a_fork_with_bad_input_gets_a_summary_and_a_failed_check(git, github):
    Path("claim.toml").write_text('"x\\n::error::@octocat" = 1\n')
    Path("auditor.py").write_text("open('ran', 'w')")
    code, outputs, summary, log = run_action(
        github, token="read-only", name="$(touch ran)", options="--rule '`touch ran`'"
    )
    assert (code, outputs["verdict"], github.comments, Path("ran").exists()) == (1, "error", [], False)
    assert "unknown key" in summary and "@octocat" not in summary
    assert re.findall(r"^::(stop-commands|warning|error)", log, re.MULTILINE) == ["stop-commands", "warning", "error"]


def test_with_no_claim_file_the_check_fails(git, github):
    code, _, summary, _ = run_action(github)
    assert (code, "No claim file matches" in summary) == (1, True)


@pytest.mark.parametrize(
    "line",
    [
        'test = "../outside.csv"',
        'test = "link.csv"',
        'versus = "folder"',
        'test = ".git/config"',
        'knowledge = { related = "../outside.csv" }',
    ],
)
def test_a_gated_claim_stays_inside_the_repository(git, cli, line):
    examples.small_holdout().write(Path())
    outside = Path(shutil.copy("patients.csv", "../outside.csv")).resolve()
    Path("folder").mkdir()
    for link in ("link.csv", "folder/model.pkl"):
        Path(link).symlink_to(outside)
    quick = ("audit", "claim.toml", "--gate", "HEAD", "--checks", "interval", "--format", "json")
    assert cli(*quick, "--data", outside)[0] == 3  # the reviewer's own flags may lead anywhere
    Path("claim.toml").write_text(f"{Path('claim.toml').read_text()}{line}\n")
    code, _, errors = cli(*quick)
    assert (code, "outside the repository" in errors) == (2, True)


def test_a_policy_that_is_only_on_the_branch_is_refused(git, cli):
    commit(git)
    examples.small_holdout().write(Path())
    Path("policy.toml").write_text("margin = 0.5")
    code, _, errors = cli("audit", "claim.toml", "--policy", "policy.toml", "--gate", "main")
    assert (code, "merge the policy there first" in errors) == (2, True)


def test_no_input_is_pasted_into_a_shell():
    assert not [step["name"] for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def recipes():
    page = (ROOT / "docs" / "gate.md").read_text(encoding="utf-8")
    return dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", page, re.DOTALL))


@pytest.mark.parametrize(("schema", "name"), [("github-actions", "action.yml"), ("gitlab-ci", ".gitlab-ci.yml")])
def test_the_action_and_the_gitlab_recipe_meet_their_schemas(tmp_path, schema, name):
    (tmp_path / name).write_text(recipes().get(name) or (ROOT / name).read_text(encoding="utf-8"))
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", tmp_path / name]
    assert subprocess.run(command, check=False).returncode == 0


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on the PATH")
def test_actionlint_accepts_the_action_and_the_documented_workflow(git):
    workflows = Path(".github/workflows")
    workflows.mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", ".")
    documented = re.sub(r"uses: \S+/auditor@\S+", "uses: ./", recipes()[".github/workflows/audit.yml"])
    (workflows / "audit.yml").write_text(documented)
    # actionlint looks inside steps only in a workflow, so the action's own are made into one.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    (workflows / "steps.yml").write_text(
        yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"job": job}})
    )
    done = subprocess.run(["actionlint"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_pre_commit_hook_stops_only_a_leak(git, cli):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    files = {"leaky.py": TRAIN.format(LEAKY), "fixed.py": TRAIN.format(FIXED), "helper.py": "WARDS = 8\n"}
    for name, text in files.items():
        Path(name).write_text(text)
    assert cli(*hook["entry"].split()[1:], "fixed.py", "helper.py")[:2] == (0, "")
    code, out, _ = cli(*hook["entry"].split()[1:], *files)
    assert (code, out.startswith("leaky.py:11: FAIL selection")) == (1, True)


def test_a_checkout_that_has_another_owner_and_no_credentials_is_read(git, monkeypatch):
    git("remote", "set-url", "origin", "../gone")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert subprocess.run(["git", "status"], capture_output=True, check=False).returncode != 0
    assert files_at(fetch_branch("main")) == {}
    with pytest.raises(InputError, match="fetch-depth: 0"):
        fetch_branch("release")
