"""Working out which columns a model was given, when it was fitted on an array of only some of them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from auditor.errors import InputError, RefitError
from auditor.estimators.calls import quietly
from auditor.estimators.introspection import pipeline_steps
from auditor.inputs.case import Case
from auditor.inputs.design import Split
from auditor.inputs.trial_run import scorable
from auditor.reconstruction.outside_selection import MAX_CELLS_FOR_MODELS
from auditor.refit.cache import RefitCache
from auditor.refit.experiment import RECIPE
from auditor.refit.model_rankings import MODEL_BASED
from auditor.refit.rankings import UNIVARIATE
from auditor.stats.types import Array
from auditor.wording import listed

_SAME_STATISTIC, _SAME_PREDICTIONS = 1e-7, 0.01  # the precision of float32, and a solver's tolerance


def with_columns_found(refits: RefitCache) -> Case:
    """Return the case with the model's columns, if they can be shown. A guess is never good enough."""
    case = refits.case
    if case.columns.mismatch is None:
        return case
    names = case.numeric(case.columns.candidates)
    values, everything = case.numbers(names), np.arange(case.rows)
    if case.split is None:
        row_sets = [everything]
    else:
        row_sets = [case.split.train, everything]

    def taking(positions: Array) -> Case:
        taken = tuple(names[position] for position in positions)
        notice = f"The model has no column names. What it remembers shows them to be {listed(taken)}."
        return replace(case, columns=replace(case.columns, taken=taken, mismatch=None), notices=(*case.notices, notice))

    for rows in row_sets:
        if (positions := _by_statistics(case, values[rows])) is not None:
            return scorable(taking(positions))
    for positions in _by_rankings(case, values, row_sets):
        if _refit_is_the_model(refits.on(candidate := taking(positions)), row_sets):
            return scorable(candidate)
    raise InputError(case.columns.mismatch)


def _by_statistics(case: Case, values: Array) -> Array | None:
    """A scaler keeps two numbers for each of its columns."""
    first = vars(pipeline_steps(case.model.estimator)[0])
    if first.get("mean_") is not None and first.get("var_") is not None:
        kept, found = (first["mean_"], first["var_"]), (np.nanmean(values, axis=0), np.nanvar(values, axis=0))
    elif "data_min_" in first:
        kept, found = (first["data_min_"], first["data_max_"]), (np.nanmin(values, axis=0), np.nanmax(values, axis=0))
    else:
        return None
    alike = np.all(
        [
            np.isclose(own[:, None], each, rtol=_SAME_STATISTIC, atol=1e-12)
            for own, each in zip(kept, found, strict=True)
        ],
        axis=0,
    )
    if (alike.sum(axis=1) == 1).all():
        return np.asarray(alike.argmax(axis=1))
    return None


def _by_rankings(case: Case, values: Array, row_sets: list[Array]) -> Iterator[Array]:
    width, truth, tried = case.model.width or 0, case.outcome.truth, set()
    if not case.can_refit or width > values.shape[1]:
        return
    for ranking in (*UNIVARIATE, *(MODEL_BASED if values.size <= MAX_CELLS_FOR_MODELS else ())):
        for rows in row_sets if truth.dtype.kind in ranking.kinds else []:
            with quietly():
                top = ranking.top(values[rows], truth[rows], width)
            # A selector keeps the table's order; `nlargest` and `argsort` give the best first, or last.
            for positions in (np.sort(top), top, top[::-1]):
                if positions.tobytes() not in tried:
                    tried.add(positions.tobytes())
                    yield positions


def _refit_is_the_model(refits: RefitCache, row_sets: list[Array]) -> bool:
    try:
        saved = refits.saved_predictions.scores
        refitted = (refits.predict(RECIPE, Split(rows, np.arange(refits.case.rows))).scores for rows in row_sets)
        return any(np.abs(refit - saved).mean() < _SAME_PREDICTIONS * saved.std() for refit in refitted)
    except RefitError:  # the wrong columns may hold gaps that the model does not accept
        return False
