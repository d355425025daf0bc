"""An outcome of three classes or more. `truth` holds each row's position among the model's classes."""

from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.estimators.calls import call_model
from auditor.stats.metrics import Metric, multiclass
from auditor.stats.types import Array
from auditor.tasks.classification import Classification, last_classes, listed_labels, model_classes, read_labels
from auditor.tasks.outcome import Outcome, label_key
from auditor.tasks.predictions import Predictions
from auditor.wording import listed


class Multiclass(Classification):
    name = "multiclass"
    description = "several classes"
    has_event = False
    metrics = multiclass.METRICS
    usual_metric = "accuracy"
    skill = multiclass.ROC_AUC
    min_folds = 5  # one tiny class must not cut the folds, and with them the training rows, for all

    def read(
        self, values: "pd.Series[Any]", name: str, classes: tuple[Any, ...], positive: Any, metric: Metric
    ) -> Outcome:
        keys, shown = read_labels(values, name, classes)
        positions, notices = {label_key(label): position for position, label in enumerate(classes)}, []
        if not shown.keys() <= positions.keys():
            if len(shown) != len(classes) or classes != tuple(range(len(classes))) or shown.keys() & positions.keys():
                raise InputError(
                    f"Column '{name}' holds {listed_labels(values, shown)}, but the model predicts {listed(classes)}. "
                    "Give the table the model's labels."
                )
            positions = {key: position for position, key in enumerate(sorted(shown, key=shown.__getitem__))}
            labels = listed(sorted(shown.values()))
            notices.append(f"The labels were numbered from 0 in sorted order, as LabelEncoder does: {labels}.")
        truth = np.asarray(pd.Series(keys).map(positions), dtype=int)
        names = tuple(shown.get(key, str(classes[position])) for key, position in positions.items())
        return Outcome(name, self, np.array(classes)[truth], truth, classes, names, tuple(notices))

    def predict(self, model: Any, features: Any, calls: Array, outcome: Outcome) -> Predictions:
        labels = pd.Index(outcome.classes).get_indexer(pd.Index(calls))
        columns = [outcome.classes.index(label) for label in model_classes(model, outcome)]

        def with_every_class(values: Any, absent: float) -> Array:
            # A class that the training fold lacked has no column, and would shift the rest.
            full = np.full((len(calls), len(outcome.classes)), absent, dtype=np.asarray(values).dtype)
            full[:, columns] = values
            return full

        probabilities = None
        if hasattr(model, "predict_proba"):
            probabilities = with_every_class(call_model(model.predict_proba, features), 0)
        is_by_class = hasattr(model, "decision_function") and getattr(model, "decision_function_shape", "") != "ovo"
        if is_by_class and (margins := call_model(model.decision_function, features)).shape[1:] == (len(columns),):
            return Predictions(labels, with_every_class(margins, float(margins.min()) - 1), probabilities)
        if probabilities is None:
            return Predictions(labels, np.eye(len(outcome.classes))[labels], None)
        return Predictions(labels, probabilities, probabilities)

    def last_known(self, outcome: Outcome, previous: Array) -> Predictions:
        last, risks = last_classes(outcome, previous)
        return Predictions(last, np.eye(len(outcome.classes))[last], risks)
