"""The auditor's speed, as ratios to the script that a reviewer would run instead.

    python benchmarks/speed.py [audits] [nested] [report] [runs]

Both sides are whole processes and may use every core. Run this on a quiet machine.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
from scipy.stats import loguniform
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from auditor.examples.models import TARGET, Example, patients

BY_HAND = """
import sys, joblib, pandas
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, cross_val_score
repeats, target, scoring = int(sys.argv[1]), *sys.argv[2:]
table = pandas.read_csv("patients.csv").drop(columns="subject", errors="ignore")
outcome = table.pop(target)
folds = (RepeatedKFold if scoring == "r2" else RepeatedStratifiedKFold)(n_splits=10, n_repeats=repeats, random_state=0)
print(cross_val_score(joblib.load("model.joblib"), table, outcome, cv=folds, scoring=scoring, n_jobs=-1).tolist())
"""
IN_PYTHON = """
import sys, time, joblib, pandas, tomllib, auditor.api.audit
keys = {name.replace("-", "_"): value for name, value in tomllib.load(open("claim.toml", "rb")).items()}
keys |= {"model": joblib.load(keys["model"]), "data": pandas.read_csv(keys["data"]), "claim": sys.argv[1]}
started = time.perf_counter()
auditor.audit(**keys)
print(time.perf_counter() - started)
"""
SCRIPT = """
import pandas
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
table = pandas.get_dummies(pandas.read_csv("patients.csv"), columns=["ward"]).fillna(0)
outcome = table.pop("{target}")
train, test, train_outcome, test_outcome = train_test_split(table, outcome, random_state=0)
model = {learner}(random_state=0).fit(train, train_outcome)
print(roc_auc_score(test_outcome, model.predict_proba(test)[:, 1]))
"""
# A child's peak memory starts from its parent's, so the parent must be small.
TIMER = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call([sys.executable, *sys.argv[1:]])
print(code, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
AUDIT, ONLY_INTERVAL = ("-m", "auditor", "audit", "claim.toml"), ("--checks", "interval", "--format", "json")


def pipeline(last, *steps):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    prepare = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["ward"]), remainder=numbers)
    return Pipeline([("prepare", prepare), *steps, ("last", last)])


def grid(last, settings, scoring="roc_auc"):
    return GridSearchCV(pipeline(last, ("select", SelectKBest(k=8))), settings, scoring=scoring)


SIZES = {"select__k": [2, 4, 8]}
SEARCHES = {
    "Logistic, 15 settings": grid(LogisticRegression(), SIZES | {"last__C": np.logspace(-3, 1, 5).tolist()}),
    "SVM, 12 drawn at random": RandomizedSearchCV(
        pipeline(SVC()),
        {"last__C": loguniform(0.1, 10), "last__gamma": loguniform(0.003, 0.3)},
        n_iter=12,
        random_state=0,
    ),
    "Two models swapped, by F1": grid(
        SVC(),
        [SIZES | {"last__C": [1, 10]}, SIZES | {"last": [KNeighborsClassifier()], "last__n_neighbors": [5, 25]}],
        "f1",
    ),
    "Boosting, 4 sizes × 2 depths": grid(
        GradientBoostingClassifier(random_state=0), {"last__n_estimators": [10, 20, 30, 40], "last__max_depth": [1, 2]}
    ),
    "Forest, 3 sizes × 2 depths": grid(
        RandomForestClassifier(random_state=0), {"last__n_estimators": [10, 20, 40], "last__max_depth": [3, 6]}
    ),
}


def table_of(rows, markers=5, **columns):
    return patients(rows, 0.3, signal=1.2, markers=markers, seed=7).assign(**columns)


@contextmanager
def saved(model, table, target=TARGET, claim="auc=0.60", **keys):
    model.fit(table.drop(columns=[target, "subject"], errors="ignore"), table[target])
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Example("", model, table, claim, {"target": target, **keys}).write(Path())
        yield


def timed(*arguments):
    """Return the seconds, the standard output, and the largest process's megabytes."""
    done = subprocess.run([sys.executable, "-c", TIMER, *map(str, arguments)], capture_output=True, text=True)
    *printed, figures = done.stdout.splitlines()
    code, seconds, kilobytes = map(float, figures.split())
    if code not in (0, 1, 3) or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return seconds, "\n".join(printed), kilobytes / 1024


def estimate():
    return json.loads(Path("audit/audit.json").read_text(encoding="utf-8"))["estimate"]


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def nested(repeats=3):
    row("Search", "auditor", "By hand", "Speed-up", "Fold scores differ by")
    for name, search in SEARCHES.items():
        with saved(search, table_of(400)):
            ours, *_ = timed(*AUDIT, *ONLY_INTERVAL, "--repeats", repeats)
            theirs, printed, _ = timed("-c", BY_HAND, repeats, TARGET, "roc_auc")
            gap = np.abs(np.subtract(estimate()["fold_scores"], json.loads(printed))).max()
        row(name, f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f}×", f"{gap:.0e}")


def report(times=5):
    commands = {
        "import sklearn, pandas, matplotlib": ("-c", "import sklearn, pandas, matplotlib"),
        "The same with pyplot and linear_model": ("-c", "import sklearn.linear_model, pandas, matplotlib.pyplot"),
        "audit, to HTML": (*AUDIT, "--format", "html"),
        "audit, to JSON, HTML and PDF": AUDIT,
        "render, to HTML and PDF": ("-m", "auditor", "render", "audit/audit.json"),
        "verify a PDF": ("-m", "auditor", "verify", "audit/audit.pdf"),
        "diff": ("-m", "auditor", "diff", "audit/audit.json", "audit/audit.pdf"),
        "plan": ("-m", "auditor", "plan", "--prevalence", 0.15, "--predictors", 6, "--auc", 0.8),
        "scan a notebook of 100 cells": ("-m", "auditor", "scan", "notebook.ipynb"),
        "--help": ("-m", "auditor", "--help"),
    }
    with saved(pipeline(LogisticRegression()), table_of(400)):
        sources = [
            "import pandas\ntable = pandas.read_csv('a.csv')",
            *(f"table['c{n}'] = table.age * {n}" for n in range(99)),
        ]
        cells = [{"cell_type": "code", "source": source} for source in sources]
        Path("notebook.ipynb").write_text(json.dumps({"nbformat": 4, "cells": cells}))
        # In turn, so that a slow spell falls on all alike.
        rounds = np.array([[timed(*command)[::2] for command in commands.values()] for _ in range(times)])
    seconds = np.median(rounds[..., 0], axis=0)
    row("Command", "Time", "Over the first row", "Largest process")
    for name, own, megabytes in zip(commands, seconds, rounds[..., 1].max(axis=0), strict=True):
        row(name, f"{own:.2f} s", f"{own / seconds[0]:.2f}×", f"{megabytes:.0f} MB")


def audits():
    logistic, validation = pipeline(LogisticRegression()), {"by": "ward,age", "decision-threshold": 0.3}
    wards = np.random.default_rng(0).integers(300, size=4000).astype(str) + "W"
    cases = {
        "Forest, 400 rows": (pipeline(RandomForestClassifier()), table_of(400), {}),
        "Forest, 6,000 rows": (pipeline(RandomForestClassifier()), table_of(6000), {}),
        "Boosting, 4,000 rows": (pipeline(GradientBoostingClassifier()), table_of(4000), {}),
        "Histogram boosting, 20,000 rows": (pipeline(HistGradientBoostingClassifier()), table_of(20_000), {}),
        "SVM, 8,000 rows": (pipeline(SVC()), table_of(8000), {}),
        "400 rows": (logistic, table_of(400), {}),
        "40,000 rows": (logistic, table_of(40_000), {}),
        "40,000 rows, with --by and a threshold": (logistic, table_of(40_000), validation),
        "400,000 rows": (logistic, table_of(400_000), {}),
        "400 rows, 2,000 columns": (logistic, table_of(400, 1995), {}),
        "400 rows, 20,000 columns": (logistic, table_of(400, 19_995), {}),
        "4,000 rows, 300 text levels": (logistic, table_of(4000, ward=wards), {}),
        "4,000 rows in 800 groups": (logistic, table_of(4000, subject=np.arange(4000) // 5), {"group": "subject"}),
        "Regression, 4,000 rows": (pipeline(Ridge()), table_of(4000), {"target": "age"}),
    }
    row("Case", "Command line", "Python", "By hand", "Ratio", "Largest process")
    for name, (model, table, keys) in cases.items():
        target = keys.get("target", TARGET)
        metric = "roc_auc" if target == TARGET else "r2"
        with saved(model, table, **keys):
            theirs, printed, _ = timed("-c", BY_HAND, 1, target, metric)
            claim = f"{metric}={np.mean(json.loads(printed)):.3f}"
            ours, _, megabytes = timed(*AUDIT, "--claim", claim, "--format", "json,html")
            in_python = float(timed("-c", IN_PYTHON, claim)[1])
        times = (f"{each:.1f} s" for each in (ours, in_python, theirs))
        row(name, *times, f"{ours / theirs:.1f}×", f"{megabytes:,.0f} MB")


def runs():
    row("Script", "auditor run", "The script alone", "Ratio")
    for learner, rows in [
        ("LogisticRegression", 1000),
        ("LogisticRegression", 100_000),
        ("RandomForestClassifier", 10_000),
    ]:
        with saved(pipeline(LogisticRegression()), table_of(rows)):
            Path("train.py").write_text(SCRIPT.format(learner=learner, target=TARGET))
            theirs, *_ = timed("train.py")
            ours, *_ = timed("-m", "auditor", "run", "train.py", "--format", "json,html")
        row(f"{learner}, {rows:,} rows", f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.1f}×")


if __name__ == "__main__":
    for part in (audits, nested, report, runs):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
