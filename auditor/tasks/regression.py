"""A continuous outcome."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, tree

from auditor.errors import InputError
from auditor.stats.metrics import R2, Metric, regression
from auditor.stats.types import Array
from auditor.tasks.base import Learners, Task
from auditor.tasks.outcome import Outcome
from auditor.tasks.predictions import Predictions


class Regression(Task):
    name = "regression"
    description = "a quantity"
    has_classes = has_event = False
    metrics = regression.METRICS
    usual_metric = "r2"
    skill, no_skill = R2, 0.0
    fold_scheme = "kfold"
    unit = "row"
    learners = Learners(
        tree.DecisionTreeRegressor, ensemble.RandomForestRegressor, ensemble.HistGradientBoostingRegressor
    )

    def read(
        self, values: "pd.Series[Any]", name: str, classes: tuple[Any, ...], positive: Any, metric: Metric
    ) -> Outcome:
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        if not np.isfinite(numbers).all():
            row = int(np.isfinite(numbers).argmin()) + 1
            raise InputError(
                f"The model predicts a quantity, but column '{name}' holds no number in data row {row}. Check --target."
            )
        if np.ptp(numbers) == 0:
            raise InputError(f"Column '{name}' holds one value only. A score needs it to vary.")
        return Outcome(name, self, numbers, numbers)

    def predict(self, model: Any, features: Any, calls: Array, outcome: Outcome) -> Predictions:
        values = calls.astype(float)
        if outcome.transform is not None and not outcome.is_scored_transformed:
            values = outcome.transform.inverse(values)
        return Predictions(values, values, None)

    def strata(self, truth: Array) -> Array:
        return np.zeros(len(truth), int)

    def last_known(self, outcome: Outcome, previous: Array) -> Predictions:
        values = np.where(previous >= 0, outcome.truth[previous], np.median(outcome.truth))
        return Predictions(values, values, None)
