"""Trying the model on the table before any work is done, so that a mismatch is refused with its cause."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import InputError, one_line
from auditor.inputs.case import Case
from auditor.privacy import without_cells
from auditor.stats.types import Array

# On rows that it was trained from, a model this far below chance is being read upside down.
_UPSIDE_DOWN = 0.9


def scorable(case: Case) -> Case:
    """Return the case, with its text columns as categories if that is how the model takes them."""
    try:
        predicted = _predict(case)
    except MemoryError:
        raise
    except Exception as error:
        texts = [name for name in case.columns.taken if case.kinds[name] == "O"]
        recast = replace(case, table=case.table.astype(dict.fromkeys(texts, "category")))
        try:
            predicted, case = _predict(recast), recast
        except Exception:
            raise InputError(f"{case.model.name} cannot score the rows: {_cause(case, error)}") from None
    if predicted.size != case.rows:
        raise InputError(f"{case.model.name} predicts several outcomes for each row. Audit a model of one outcome.")
    outcome, predicted = case.outcome, predicted.ravel()
    if outcome.task.has_classes and not set(pd.unique(predicted)) <= set(outcome.classes):
        stray = next(label for label in predicted if label not in outcome.classes)
        raise InputError(
            f"{case.model.name} predicts {stray}, which is no label of '{outcome.name}'. Use --predictions."
        )
    if outcome.notices:
        recalls = [np.mean(predicted[outcome.labels == label] == label) for label in outcome.classes]
        if sum(recalls) < (_UPSIDE_DOWN if outcome.task.has_event else len(recalls) / 2):
            raise InputError(
                f"{outcome.notices[0]} Read so, the model is mostly wrong on its own data, so the labels look swapped. "
                f"Give column '{outcome.name}' the model's labels."
            )
    return case


def _predict(case: Case) -> Array:
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(case.model.estimator.predict(case.features()))


def _cause(case: Case, error: Exception) -> str:
    taken = case.table[list(case.columns.taken)]
    endless = taken.select_dtypes("number").isin([np.inf, -np.inf]).any()
    texts = taken.select_dtypes(exclude=["number", "bool"])
    causes: dict[str, Any] = {
        "is empty": taken.columns[taken.isna().all()],
        "has an infinite value": endless.index[endless],
        "has missing values, which it does not accept": taken.columns[taken.isna().any()]
        if "NaN" in str(error)
        else [],
        "holds numbers with units or other text": [
            name
            for name in texts
            if texts[name].astype(str).str.match(r"\W?\d[\d.,]*\s*[^\d_]*$").mean() > 0.5
            and any(word in str(error) for word in ("numeric", "float"))
        ],
    }
    for problem, columns in causes.items():
        if len(columns):
            return f"column '{columns[0]}' {problem}. Give the rows as it was trained on them."
    return f"{without_cells(one_line(error), case.table)}. Give the table as the model was trained on it."
