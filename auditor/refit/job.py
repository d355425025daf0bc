"""One fold of one experiment: the unit of work, run in this process or in a worker."""

import contextlib
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context

from auditor.errors import RefitError
from auditor.estimators.calls import quietly, take
from auditor.estimators.libraries.base import Settings
from auditor.inputs.case import as_model_takes
from auditor.inputs.design import Split
from auditor.inputs.models.model import Form
from auditor.inputs.structure import Structure
from auditor.refit.experiment import Experiment
from auditor.refit.fast_search.candidates import Candidates
from auditor.refit.fast_search.row_view import RowView
from auditor.refit.fast_search.steps import Fitted, Rows
from auditor.refit.fast_search.whole import fit
from auditor.refit.inner_folds import with_dependent_inner_folds
from auditor.refit.resampler import Resampled
from auditor.refit.results import Fold
from auditor.stats.types import Array
from auditor.tasks.outcome import Outcome
from auditor.tasks.predict import predict

# One entry for each candidate, with None where it could not be fitted. Most jobs have just one.
Result = list[Fold | None]


def thinned(rows: Array, most: int | None, seed: int) -> Array:
    if most is None or len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


@dataclass(frozen=True, eq=False)
class Job:
    recipe: Any
    experiment: Experiment
    taken: pd.DataFrame
    form: Form
    fits_with_weights: bool
    outcome: Outcome
    structure: Structure
    seed: int
    sklearn_config: dict[str, Any]  # a worker does not inherit it
    pool_values: Array | None = None
    candidates: list[Settings] | None = None
    is_plain: bool = False  # scikit-learn does all the fitting
    verified_split: Split | None = None  # on this one, the fast search is checked against scikit-learn

    def __call__(self, split: Split) -> Result:
        with quietly(), config_context(**self.sklearn_config):
            prepared = self._prepared(split)
            if prepared.features is self.taken:
                whole = self._whole
            else:
                whole = self._as_taken(prepared.features)
            learned, scored = prepared.sources[prepared.split.train], prepared.sources[prepared.split.test]
            rows = Rows(
                take(whole, prepared.split.train), self.outcome.labels[learned], take(whole, prepared.split.test)
            )
            recipe = with_dependent_inner_folds(
                self.recipe, self.structure.at(learned), self.outcome.truth[learned], self.seed
            )
            if self.candidates is None:
                weights = None
                if self.fits_with_weights:
                    weights = self.outcome.at(learned).weights
                if prepared.weights is not None:
                    weights = prepared.weights[learned]
                verify = self.verified_split is not None and np.array_equal(split.test, self.verified_split.test)
                fitted = fit(recipe, rows, weights, is_plain=self.is_plain, verify=verify)
                return [Fold(scored, predict(fitted.model, fitted.test, self.outcome))]
            result: Result = [None] * len(self.candidates)
            for number, each in Candidates(recipe, self.candidates).fit(range(len(result)), rows):
                if isinstance(each, Fitted):
                    with contextlib.suppress(RefitError):  # such as more neighbours than rows
                        result[number] = Fold(scored, predict(each.model, each.test, self.outcome))
            return result

    @cached_property
    def _whole(self) -> Any:
        return self._as_taken(self.taken)

    def _as_taken(self, table: pd.DataFrame) -> Any:
        features = as_model_takes(table, self.form)
        if isinstance(features, pd.DataFrame):
            return RowView.of(features)
        return features

    def __getstate__(self) -> dict[str, Any]:
        """A worker makes its own arrays."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _prepared(self, split: Split) -> Resampled:
        taken, experiment = self.taken, self.experiment
        split = Split(thinned(split.train, experiment.most_training_rows, self.seed), split.test)
        if experiment.reselection is not None and self.pool_values is not None:
            taken = experiment.reselection.features(taken, self.pool_values, self.outcome.truth, split.train)
        if experiment.resampler is not None:
            return experiment.resampler.apply(taken, self.outcome.truth, split, self.seed)
        return Resampled(taken, np.arange(len(taken)), split)
