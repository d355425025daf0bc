"""The auditor's speed, as ratios to the scikit-learn script that a reviewer would write instead.

Both sides are whole processes and may use every core. Run this on a quiet machine.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from auditor.examples import TARGET, Example, patients

PEER = f"""
import sys, joblib, pandas
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
table = pandas.read_csv("patients.csv")
outcome = table.pop("{TARGET}")
folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=int(sys.argv[1]), random_state=0)
print(cross_val_score(joblib.load("model.joblib"), table, outcome, cv=folds, scoring="roc_auc", n_jobs=-1).tolist())
"""
SEARCHES = {
    "logistic": (LogisticRegression(), {"last__C": np.logspace(-3, 2, 10).tolist()}),
    "SVM": (SVC(), {"last__C": [0.1, 1, 10, 100], "last__gamma": [0.003, 0.03, 0.3]}),
    "forest": (RandomForestClassifier(random_state=0), {"last__n_estimators": [20, 40, 60], "last__max_depth": [3, 6]}),
}


def pipeline(last):
    encode = make_column_transformer((OneHotEncoder(sparse_output=False), ["ward"]), remainder=StandardScaler())
    return Pipeline([("encode", encode), ("last", last)])


def timed(folder, *arguments):
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 3):
        sys.exit(done.stderr)
    return time.perf_counter() - started, done.stdout


def compare(name, model, rows, repeats, *options):
    table = patients(rows, 0.3, signal=1.2, markers=5, seed=7)
    with tempfile.TemporaryDirectory() as folder:
        Example("", model.fit(table.drop(columns=TARGET), table[TARGET]), table, "auc=0.70").write(Path(folder))
        ours, _ = timed(folder, "-m", "auditor", "audit", "claim.toml", "--repeats", str(repeats), *options)
        theirs, printed = timed(folder, "-c", PEER, str(repeats))
        scores = json.loads(Path(folder, "audit", "audit.json").read_text())["estimate"]["fold_scores"]
    difference = np.abs(np.subtract(scores, json.loads(printed))).max()
    print(
        f"| {name} | {rows:,} | {ours:.1f} s | {theirs:.1f} s | {theirs / ours:.1f}× | {difference:.0e} |", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="of the nested cross-validation")
    repeats = parser.parse_args().repeats
    print("| Job | Rows | auditor | scikit-learn | Speed-up | Fold scores differ by |\n|---|--:|--:|--:|--:|--:|")
    for rows in (400, 40_000):
        compare("Full audit with PDF, against plain cross-validation", pipeline(LogisticRegression()), rows, 10)
    for name, (last, grid) in SEARCHES.items():
        search = GridSearchCV(pipeline(last), grid, scoring="roc_auc")
        compare(f"Nested search, {name}", search, 400, repeats, "--checks", "interval", "--format", "json")


if __name__ == "__main__":
    main()
