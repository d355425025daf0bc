"""The mean of any quantity that each scored row has, with the same allowance for groups and weights as a score."""

from collections.abc import Callable
from math import inf

import numpy as np

from auditor.evaluation.estimate import Measurement, is_cross_validated, measure_any_rows
from auditor.inputs.structure import Dependence
from auditor.refit.cache import RefitCache
from auditor.refit.results import Fold, FoldPredictions
from auditor.stats import scores
from auditor.stats.intervals import IntervalMethod, Sample
from auditor.stats.metrics import Metric
from auditor.stats.types import Array, Interval, IntervalAtZ
from auditor.tasks.predictions import Predictions


def _normal(sample: Sample) -> IntervalAtZ:
    error = float(sample.predicted.std(axis=1).mean() / np.sqrt(len(sample.truth)))
    return lambda z: Interval(sample.value - z * error, sample.value + z * error)


_MEAN = Metric(
    name="mean",
    label="mean",
    meaning="the mean",
    score=lambda _, values, weights: scores.mean(values, weights),
    needs="values",
    interval=IntervalMethod("normal interval", _normal),
    lowest=-inf,
    highest=inf,
    constant_answer="mean",
)


def mean_over_rows(
    refits: RefitCache,
    run: FoldPredictions,
    quantity: Callable[[Fold], Array],
    ignores: frozenset[Dependence] = frozenset(),
) -> Measurement:
    def as_values(fold: Fold) -> Fold:
        values = quantity(fold).astype(float)
        return Fold(fold.rows, Predictions(values, values, None))

    return measure_any_rows(
        refits, run.pooled().changed(as_values), _MEAN, is_widened=is_cross_validated(refits), ignores=ignores
    )
