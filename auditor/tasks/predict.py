"""Predictions of any fitted model, coded as the outcome is."""

from typing import Any

import numpy as np

from auditor.errors import RefitError
from auditor.estimators.calls import call_model, own_copy
from auditor.estimators.introspection import is_plain_pipeline, is_sampler, is_search, is_skipped
from auditor.tasks.outcome import Outcome
from auditor.tasks.predictions import Predictions


def predict(model: Any, features: Any, outcome: Outcome) -> Predictions:
    if is_search(model):
        return predict(model.best_estimator_, features, outcome)
    if is_plain_pipeline(model):
        # Transform once, though up to three kinds of prediction follow.
        for _, step in model.steps[:-1]:
            if not is_skipped(step) and not is_sampler(step):
                features = call_model(step.transform, own_copy(features))
        return predict(model.steps[-1][1], features, outcome)

    calls = np.asarray(call_model(model.predict, features)).ravel()
    predictions = outcome.task.predict(model, features, calls, outcome)
    if np.isnan(predictions.scores).any():
        raise RefitError("The model could not be refitted: its predictions hold NaN.")
    return predictions
