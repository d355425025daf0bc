"""What a fitted model says about some rows, always from the event's side."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from auditor.errors import RefitError
from auditor.evidence.model_calls import call_model
from auditor.inputs.anatomy import is_sampler, is_search, is_skipped
from auditor.inputs.outcome import Outcome
from auditor.inputs.predictions import Predictions
from auditor.stats.types import Array


def take(features: Any, rows: Array) -> Any:
    return features.iloc[rows] if hasattr(features, "iloc") else features[rows]


def own_copy(features: Any) -> Any:
    """A transformer may work in place, and the same rows are used again."""
    if isinstance(features, np.ndarray):
        return features.copy(order="K")  # the layout decides the last bit of a sum
    return features.copy() if hasattr(features, "copy") else features


def is_plain_pipeline(model: Any) -> bool:
    """Say whether running the steps one by one is the same as running the model; a subclass may differ."""
    return isinstance(model, Pipeline) and type(model).__module__ in ("sklearn.pipeline", "imblearn.pipeline")


def predict(model: Any, features: Any, outcome: Outcome) -> Predictions:
    if is_search(model):
        return predict(model.best_estimator_, features, outcome)
    if is_plain_pipeline(model):
        # Transform once, though up to three kinds of prediction follow.
        for _, step in model.steps[:-1]:
            if not is_skipped(step) and not is_sampler(step):
                features = call_model(step.transform, own_copy(features))
        return predict(model.steps[-1][1], features, outcome)

    raw = np.asarray(call_model(model.predict, features)).ravel()
    if outcome.task == "regression":
        predictions = Predictions(raw.astype(float), raw.astype(float), None)
    else:
        predictions = (
            _two_classes(model, features, raw, outcome)
            if outcome.task == "binary"
            else _several(model, features, raw, outcome)
        )
    if np.isnan(predictions.scores).any():
        raise RefitError("The model could not be refitted: its predictions hold NaN.")
    return predictions


def _own_classes(model: Any, outcome: Outcome) -> list[Any]:
    return list(np.asarray(getattr(model, "classes_", sorted(outcome.classes))).tolist())


def _two_classes(model: Any, features: Any, raw: Array, outcome: Outcome) -> Predictions:
    classes, probabilities = _own_classes(model, outcome), None
    if outcome.positive not in classes:
        raise RefitError("The model could not be refitted: a fold's training rows hold no event.")
    column, labels = classes.index(outcome.positive), raw == outcome.positive
    if hasattr(model, "predict_proba"):
        probabilities = np.asarray(call_model(model.predict_proba, features))[:, column]
    # scikit-learn's scorers prefer the decision function, which does not saturate.
    if hasattr(model, "decision_function"):
        scores = np.asarray(call_model(model.decision_function, features)).ravel() * (1 if column == 1 else -1)
    else:
        scores = labels.astype(float) if probabilities is None else probabilities
    if outcome.threshold is not None:
        stated = (scores if probabilities is None else probabilities) >= outcome.threshold
        return Predictions(stated, scores, probabilities, labels)
    return Predictions(labels, scores, probabilities)


def _several(model: Any, features: Any, raw: Array, outcome: Outcome) -> Predictions:
    labels = pd.Index(outcome.classes).get_indexer(pd.Index(raw))
    columns = [outcome.classes.index(label) for label in _own_classes(model, outcome)]

    def widened(values: Any, absent: float) -> Array:
        """A class that the training fold lacked has no column, and would shift the rest."""
        full = np.full((len(raw), len(outcome.classes)), absent, dtype=np.asarray(values).dtype)
        full[:, columns] = values
        return full

    probabilities = widened(call_model(model.predict_proba, features), 0) if hasattr(model, "predict_proba") else None
    is_by_class = hasattr(model, "decision_function") and getattr(model, "decision_function_shape", "") != "ovo"
    if is_by_class and (margins := call_model(model.decision_function, features)).shape[1:] == (len(columns),):
        return Predictions(labels, widened(margins, float(margins.min()) - 1), probabilities)
    return Predictions(
        labels, np.eye(len(outcome.classes))[labels] if probabilities is None else probabilities, probabilities
    )
