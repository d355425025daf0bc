"""Nothing that is published holds a cell or an absolute path, and no stale report passes for a new one."""

import io
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from cases import logistic, numeric
from pypdf import PdfReader
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from auditor.report.formats import FORMATS

MARKS = ("Zq", "9873", "1987-03")
COMMAND = [sys.executable, "-m", "auditor", "audit", "claim.toml", "--repeats", "1", "--jobs", "1"]


def marked_table():
    """Each text cell holds Zq, each secret number 9873, and no level of either covers more than ten rows."""
    X, y = numeric(400)
    by_outcome = y.argsort(kind="stable").argsort()
    names = [f"Zq{each // 10}x" for each in by_outcome]  # a name gives the outcome away, so rules want it
    born = pd.date_range("1987-03-01", periods=400, freq="h").astype(str)
    return X.assign(name=names, patient_id=98730000 + np.arange(400) // 2, born=born, left=y)


@pytest.fixture
def marked(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    table = marked_table()
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["name"]), (StandardScaler(), ["age"]))
    joblib.dump(make_pipeline(encode, LogisticRegression()).fit(table[["name", "age"]], table.left), "../names.joblib")
    joblib.dump(logistic().fit(table.iloc[:, :4], table.left), "../model.joblib")
    table.to_csv("../rows.csv", index=False)
    return {"model": tmp_path / "model.joblib", "data": tmp_path / "rows.csv", "target": "left", "claim": "auc=0.8"}


def flags(options):
    return [word for name, value in options.items() for word in (f"--{name}", value)]


def assert_private(text, folder):
    assert [mark for mark in (*MARKS, str(folder)) if mark in text] == []


@pytest.mark.parametrize(
    "options",
    [{}, {"model": "../names.joblib"}, {"group": "patient_id"}, {"time": "born"}, {"group": "name"}],
    ids=["unused columns", "a rare level as a predictor", "group", "time", "rare levels as groups"],
)
def test_no_format_holds_a_cell_or_a_folder(marked, cli, tmp_path, options):
    (tmp_path / "train.py").write_text(f"import pandas as pd\nrows = pd.read_csv({str(marked['data'])!r})\n")
    (tmp_path / "policy.toml").write_text("margin = 0.1")
    files = {"source": tmp_path / "train.py", "policy": tmp_path / "policy.toml"}
    code, out, errors = cli("audit", *flags(marked | files | options), "--repeats", 1, "--format", ",".join(FORMATS))
    assert code != 2, errors
    assert_private(out + errors, tmp_path)
    for path in Path("audit").iterdir():
        if path.suffix == ".pdf":
            pages = PdfReader(io.BytesIO(path.read_bytes())).pages
            assert_private(" ".join(page.extract_text() for page in pages), tmp_path)
        else:
            # A computed figure, a hash or a chart's coordinate may hold any digits.
            text = path.read_text(encoding="utf-8")
            assert [mark for mark in ("Zq", "98730", "1987-03", str(tmp_path)) if mark in text] == []


def saved(change=lambda table: table, **how):
    return lambda path: change(marked_table()).to_csv(path, **{"index": False, **how})


REFUSALS = {
    "mistyped target, index saved": (saved(index=True), {"target": "lfet"}),
    "no header": (saved(header=False), {}),
    "target of rare labels": (saved(), {"target": "name"}),
    "target of dates": (saved(), {"target": "born"}),
    "unknown event": (saved(), {"positive": "yes"}),
    "text among numbers": (saved(lambda table: table.assign(age=["Zq", *table.age[1:]])), {}),
    "text for numbers": (saved(lambda table: table.assign(age=table.name)), {}),
    "text in the outcome": (saved(lambda table: table.assign(left=["Zq", *table.left[1:]])), {}),
    "infinite cell": (saved(lambda table: table.assign(age=[np.inf, *table.patient_id[1:]])), {}),
    "text as weights": (saved(), {"weights": "name"}),
    "text as time": (saved(), {"time": "name"}),
    "a rule with an unknown level": (saved(), {"rule": "name == 'Z'"}),
    "a rule that compares text": (saved(), {"rule": "name > 3"}),
    "ragged row": (lambda path: path.write_text(marked_table().to_csv(index=False) + "Zq," * 12 + "\n"), {}),
    "a table that begins as a pickle does": (
        saved(lambda table: table[["name"]].add_prefix("i")),
        {"model": "../rows.csv"},
    ),
    "no header, and only text": (
        saved(lambda table: table[["name", "left"]].astype(str) + "x", header=False),
        {"target": "0x"},
    ),
    "a table as the model": (saved(), {"model": "../rows.csv"}),
    "a table as the policy": (saved(header=False), {"policy": "../rows.csv"}),
    "a table as the script": (saved(header=False), {"source": "../rows.csv"}),
}


@pytest.mark.parametrize(("save", "options"), REFUSALS.values(), ids=REFUSALS)
def test_no_refusal_shows_a_cell(marked, cli, save, options):
    save(marked["data"])
    code, out, errors = cli("audit", *flags(marked | options), "--format", "json")
    assert (code, "auditor broke" in errors) == (2, False)
    assert [mark for mark in MARKS if mark in out + errors] == []


def reports():
    return sorted(path.name for path in Path("audit").iterdir())


def test_a_killed_run_leaves_no_earlier_report_under_the_current_name(folder, cli):
    cli("audit", "claim.toml", "--checks", "interval", "--format", "json,md")
    with subprocess.Popen([*COMMAND, "--format", "json"], stdout=subprocess.DEVNULL) as run:
        while run.poll() is None and not Path("audit/audit.earlier.md").exists():
            time.sleep(0.01)
        run.send_signal(signal.SIGKILL)
    assert reports() == ["audit.earlier.json", "audit.earlier.md"]
    cli("audit", "claim.toml", "--checks", "interval", "--format", "json")
    assert reports() == ["audit.json", "audit.previous.md"]


def test_a_reader_that_stops_early_costs_no_report(folder):
    with subprocess.Popen([*COMMAND, "--format", "json,md"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
        run.stdout.close()
    assert (run.returncode, reports()) == (3, ["audit.json", "audit.md"])
