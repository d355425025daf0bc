import textwrap

import numpy as np
import pytest

import auditor
from auditor.examples.notebooks import notebook_of
from auditor.examples.table import patients

IMPORTS = """\
import numpy as np, pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, mean_squared_error, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
"""
READ = 'df = pd.read_csv("data.csv").drop(columns="assay")\n'
XY = 'X, y = df.drop(columns="readmitted"), df["readmitted"]\n'
HOLDOUT = """\
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=1, stratify=y)
model = LogisticRegression(max_iter=500).fit(X_train, y_train)
print(round(roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]), 3))
"""


class Project:
    """A folder with data.csv, in which scripts are written and audited. READ, XY and HOLDOUT stand for usual lines."""

    def __init__(self, folder):
        self.folder = folder

    def spell(self, code):
        code = textwrap.dedent(code).strip() + "\n"
        return code.replace("READ\n", READ).replace("XY\n", XY).replace("HOLDOUT\n", HOLDOUT)

    def script(self, code="READ\nXY\nHOLDOUT"):
        (self.folder / "train.py").write_text(IMPORTS + self.spell(code))
        return "train.py"

    def notebook(self, *cells, outputs=None):
        (self.folder / "train.ipynb").write_text(notebook_of([IMPORTS, *map(self.spell, cells)], outputs or {}))
        return "train.ipynb"

    def run(self, file, **options):
        record = auditor.run(file, **{"repeats": 1, "folds": 5, "jobs": 1, **options})
        assert not [finding.summary for finding in record.findings if finding.crashed]
        return record

    def line(self, location):
        return (self.folder / location.file).read_text().splitlines()[location.line - 1]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    table, rng = patients(400, 0.3, signal=1.0, seed=4).drop(columns="ward"), np.random.default_rng(0)
    assay = (rng.normal(100, 15, 400) + 6 * table["readmitted"]).round(1).mask(rng.random(400) < 0.4)
    table.assign(assay=assay).to_csv("data.csv", index=False)
    table[["readmitted"]].to_csv("outcomes.csv", index=False)
    return Project(folder)
