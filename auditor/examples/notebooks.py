"""Two notebooks on one made-up table. They differ in how they fill its gaps."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from auditor.examples.table import TARGET, patients

_READ = """\
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

df = pd.read_csv("patients.csv")"""
_SCORE = f"""\
X, y = df.drop(columns="{TARGET}"), df["{TARGET}"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
model = HistGradientBoostingClassifier(max_depth=3, max_iter=40).fit(X_train, y_train)
print(f"AUC {{roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]):.3f}}")"""


def notebook_of(cells: list[str], outputs: dict[int, str]) -> str:
    """Return a notebook's text. `outputs` holds what its cells, counted from one, have printed."""
    streams = {at: [{"output_type": "stream", "name": "stdout", "text": text}] for at, text in outputs.items()}
    blank: dict[str, object] = {"cell_type": "code", "metadata": {}, "execution_count": None}
    content = [blank | {"source": source, "outputs": streams.get(at, [])} for at, source in enumerate(cells, start=1)]
    return json.dumps({"cells": content, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)


@dataclass(frozen=True)
class Notebook:
    story: str
    filling: str

    def write(self, folder: Path) -> Path:
        """Save the notebook and its table, and return the notebook's path."""
        table = patients(2000, 0.3, signal=1.2, seed=8).drop(columns="ward")
        table["creatinine"] = table["creatinine"].mask(np.random.default_rng(8).random(len(table)) < 0.45)
        folder.mkdir(parents=True, exist_ok=True)
        table.to_csv(folder / "patients.csv", index=False)
        (folder / "analysis.ipynb").write_text(notebook_of([_READ, self.filling, _SCORE], {}), encoding="utf-8")
        return folder / "analysis.ipynb"


GAPS_FILLED_BY_CLASS = Notebook(
    "The second case: a notebook that saves no model. It fills each gap in a blood test with the mean of the "
    "patients who had the same outcome.",
    f'df["creatinine"] = df["creatinine"].fillna(df.groupby("{TARGET}")["creatinine"].transform("mean"))',
)
GAPS_FILLED_ALIKE = Notebook(
    "A notebook that fills every gap in a blood test with the same value.",
    'df["creatinine"] = df["creatinine"].fillna(df["creatinine"].median())',
)
