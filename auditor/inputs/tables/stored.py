"""Predictions that were made elsewhere and saved as a table."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.inputs.tables.resamples import RESAMPLING_COLUMNS
from auditor.inputs.tables.table import find_column, is_unnamed
from auditor.names import bare
from auditor.privacy import listed_columns
from auditor.stats.metrics import ROC_AUC
from auditor.stats.types import Array
from auditor.tasks import MULTICLASS
from auditor.tasks.outcome import Outcome, label_key
from auditor.tasks.predictions import Predictions
from auditor.wording import listed

_OUTCOME = r"y|ytrue|ytest|true|truth|actual|observed|obs|outcome|target|label|truelabel|class"
_PREDICTION = r"\.?(y|p)?(hat|pred|predicted|prediction|predictions|fitted|estimate)?(class|label|value)?"
_SCORE = r"\.?(y|pred|predicted|prediction)?(score|scores|prob|proba|probs|probability|risk|p|logit|margin)"
_CLASS_PREFIX = r"\.?(predictionscore|pred|predicted|prob|proba|probability|score|p)?"
_ROUNDING = 0.02


def outcome_column(frame: pd.DataFrame, name: str) -> str:
    found = [column for column in frame.columns if re.fullmatch(_OUTCOME, bare(column))]
    if len(found) != 1:
        raise InputError(f"Say which column of {name} is the true outcome with --target: {listed_columns(frame)}.")
    return found[0]


def read_stored(frame: pd.DataFrame, name: str, outcome: Outcome, stated: tuple[str, ...]) -> tuple[Predictions, str]:
    """Return the predictions, and a sentence on how the columns were read. `frame` holds no outcome."""
    names = [find_column(frame, each, name) for each in stated] or _prediction_columns(frame, name, outcome)
    for column in names:
        if frame[column].isna().any():
            raise InputError(f"{name} has no prediction in some rows of column '{column}'. Fill or remove those rows.")
    if not outcome.task.has_classes:
        if len(names) > 1:
            raise _ambiguous(name, frame[list(names)])
        values = _numbers(frame, names, name)[:, 0]
        return Predictions(values, values, None), f"The predictions are column {names[0]}."
    positions = {
        label_key(label): position
        for labels in (outcome.classes, outcome.class_names)
        for position, label in enumerate(labels)
    }
    calls = [
        column
        for column in names
        if set(map(label_key, frame[column].unique())) <= positions.keys() and _class_of(column, outcome) is None
    ]
    ranks = [column for column in names if column not in calls]
    if len(calls) > 1:
        raise _ambiguous(name, frame[list(calls)])
    labels = None
    if calls:
        labels = frame[calls[0]].map(label_key).map(positions).to_numpy().astype(outcome.truth.dtype)
    if calls:
        read = [f"the predicted class is column {calls[0]}"]
    else:
        read = []
    if labels is not None and len(ranks) == 1 and _scores_the_call(frame, ranks[0], name, labels, outcome):
        read.append(f"{ranks[0]} is the probability of that class")
        if outcome.task.has_event:
            frame = frame.assign(**{ranks[0]: frame[ranks[0]].where(labels, 1 - frame[ranks[0]])})
        else:
            ranks = []
    if not ranks:
        assert labels is not None
        if outcome.task.has_event:
            hard = labels.astype(float)
        else:
            hard = np.eye(len(outcome.classes))[labels]
        return Predictions(labels, hard, None), f"In {name}, {listed(read)}."
    scores = _scores(frame, ranks, name, outcome)
    are_risks = bool(((scores >= 0) & (scores <= 1)).all()) and (
        scores.ndim == 1 or np.abs(scores.sum(axis=1) - 1).max() < _ROUNDING
    )
    read.append(f"the {'probabilities' if are_risks else 'scores'} are {listed(ranks)}")
    if scores.ndim == 2:
        labels = scores.argmax(axis=1) if labels is None else labels
    elif labels is None:
        labels = scores > (0.5 if are_risks else 0)
        if outcome.threshold is None:
            read.append(f"the event is called above {0.5 if are_risks else 0}")
    predictions = Predictions(labels, scores, scores if are_risks else None)
    if outcome.threshold is not None:
        predictions = replace(predictions, labels=scores >= outcome.threshold, own_labels=labels)
    return predictions, f"In {name}, {listed(read)}."


def _scores_the_call(frame: pd.DataFrame, column: str, name: str, calls: Array, outcome: Outcome) -> bool:
    """Return whether the column is the probability of whichever class was called, as PyCaret writes it."""
    values = _numbers(frame, [column], name)[:, 0]
    if _class_of(column, outcome) is not None or values.min() < 0 or values.max() > 1:
        return False
    if not outcome.task.has_event:
        return True

    def follows_a_threshold(risks: Array) -> bool:
        return bool(risks[~calls].max(initial=0) <= risks[calls].min(initial=1) + 1e-3)

    if not calls.any():
        return bool(values.min() >= 0.5)
    return follows_a_threshold(np.where(calls, values, 1 - values)) and not follows_a_threshold(values)


def _ambiguous(name: str, columns: pd.DataFrame) -> InputError:
    return InputError(f"Say which columns of {name} hold the predictions, with --predicted: {listed_columns(columns)}.")


def _class_of(column: str, outcome: Outcome) -> int | None:
    for position, label in enumerate(outcome.class_names):
        if re.fullmatch(_CLASS_PREFIX + r"[.(]?" + re.escape(bare(label)) + r"\)?", bare(column)):
            return position
    return None


def _prediction_columns(frame: pd.DataFrame, name: str, outcome: Outcome) -> list[str]:
    others = [
        column
        for column in frame.columns
        if not is_unnamed(column) and bare(column) not in ("id", "index", "row", *RESAMPLING_COLUMNS)
    ]
    named = [
        column
        for column in others
        if re.fullmatch(f"{_PREDICTION}|{_SCORE}", bare(column)) or _class_of(column, outcome) is not None
    ]
    if not named and len(others) != 1:
        raise _ambiguous(name, frame[list(others)])
    return named or others


def _numbers(frame: pd.DataFrame, columns: list[str], name: str) -> Array:
    values = frame[columns].apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"In {name}, column '{columns[column]}' holds neither a number nor one of the outcome's labels "
            f"in data row {row + 1}."
        )
    return np.asarray(values)


def _scores(frame: pd.DataFrame, columns: list[str], name: str, outcome: Outcome) -> Array:
    by_class = {_class_of(column, outcome): column for column in columns}
    if outcome.task == MULTICLASS:
        if by_class.keys() != set(range(len(outcome.classes))):
            raise InputError(f"{name} needs a column of scores for each class, named as in p_{outcome.class_names[0]}.")
        return _numbers(frame, [by_class[position] for position in range(len(outcome.classes))], name)
    if len(columns) > 1 and (len(columns), set(by_class)) != (2, {0, 1}):
        raise _ambiguous(name, frame[list(columns)])
    column = by_class.get(1, columns[0])
    values = _numbers(frame, [column], name)[:, 0]
    if _class_of(column, outcome) == 0:
        if ((values >= 0) & (values <= 1)).all():
            return 1 - values
        return -values
    events = outcome.rarer_count()
    if _class_of(column, outcome) is None and ROC_AUC.of(outcome.truth, values) < 0.5 - 1 / np.sqrt(events):
        raise InputError(
            f"In {name}, column '{column}' is highest for {outcome.class_names[0]}, not for the event "
            f"{outcome.class_names[1]}. Name the class that it scores with --positive, or call the column p_LABEL."
        )
    return values
