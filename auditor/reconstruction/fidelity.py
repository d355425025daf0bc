"""Whether a refit on this table gives the saved model's values. If not, no gap is the author's to answer for."""

from dataclasses import replace

import numpy as np

from auditor.inputs.case import Case
from auditor.inputs.design import Holdout, Split
from auditor.refit.cache import RefitCache
from auditor.refit.evidence import cached
from auditor.refit.experiment import Experiment
from auditor.stats.types import Array
from auditor.tasks.predictions import Predictions

_PROBE_ROWS = 2000  # a mean distance is steady on this many
# The author's fit may have had another seed, and fewer rows: a little fewer where the split is stated, to allow for
# rows set aside to stop on, and as few as a usual split leaves where it is not.
_SHARE_IF_STATED, _SHARE_IF_NOT = 0.85, 0.7
# Refits of a model with few parameters differ widely in how far they stray, so the furthest of several is used.
_CONTROLS, _TIMES_AS_FAR = 5, 1.5
# A constant lies at a distance of 1, so the allowance for a noisy model must not grow with its noise.
_MAX_FURTHER = 0.15
# As a share of the predictions' own spread: a solver's tolerance, and a difference too small to move a score.
SAME_FIT, _SLIGHT = 1e-4, 0.03


@cached
def distance_from_saved(refits: RefitCache, experiment: Experiment) -> float:
    """Return the mean gap between the saved model's values and a refit's, as a share of the refit's spread."""
    return _nearest_refit(refits, experiment)[0]


@cached
def gives_saved_values(refits: RefitCache, experiment: Experiment) -> bool:
    """Return whether the saved model is as near to a refit as a refit on somewhat other rows, with another seed, is."""
    case = refits.case
    distance, rows, refit = _nearest_refit(refits, experiment)
    if distance < _SLIGHT:
        return True
    rng, probe = np.random.default_rng(case.options.seed), _probe(case)
    saved = _values(refits.saved_predictions.at(probe))
    for number in range(1, _CONTROLS + 1):
        split = Split(_fewer_rows(case, rows, rng), probe)
        control = _values(refits.predict(replace(experiment, tuning="winner", seed_offset=number), split))
        usual = _distance(control, refit)
        if distance <= min(_TIMES_AS_FAR * usual, usual + _MAX_FURTHER) + _SLIGHT:
            return not _fits_far_better(case.outcome.truth[probe], saved, refit, control)
    return False


def _nearest_refit(refits: RefitCache, experiment: Experiment) -> tuple[float, Array, Array]:
    """Return the distance, the training rows and the values of the refit that is nearest to the saved model."""
    case, probe, nearest = refits.case, _probe(refits.case), []
    saved = _values(refits.saved_predictions.at(probe))
    for rows in [case.train] if case.split is None else [case.train, np.arange(case.rows)]:
        # A search's winner is fixed, so that the comparison costs one fit and does not turn on a near tie.
        refit = _values(refits.predict(replace(experiment, tuning="winner"), Split(rows, probe)))
        nearest.append((_distance(saved, refit), rows, refit))
        if nearest[-1][0] < SAME_FIT:
            break
    return min(nearest, key=lambda each: each[0])


def _probe(case: Case) -> Array:
    return np.sort(np.random.default_rng(case.options.seed).permutation(case.rows)[:_PROBE_ROWS])


def _values(predictions: Predictions) -> Array:
    if predictions.probabilities is None:
        return predictions.scores
    return predictions.probabilities


def _distance(values: Array, refit: Array) -> float:
    spread = np.abs(refit - refit.mean(axis=0)).mean()
    # A model that is all but constant has no spread of its own to measure by.
    return float(np.abs(values - refit).mean() / max(spread, 0.01 * np.abs(refit).mean(), 1e-12))


def _fewer_rows(case: Case, rows: Array, rng: np.random.Generator) -> Array:
    if isinstance(case.design, Holdout):
        share = _SHARE_IF_STATED
    else:
        share = _SHARE_IF_NOT
    if case.split is None:
        share *= case.training_rows / case.rows
    if case.structure.times is not None and case.split is None:
        return rows[np.argsort(case.structure.times[rows], kind="stable")][: round(share * len(rows))]
    if case.structure.groups is None:
        units = rows
    else:
        units = case.structure.groups[rows]
    distinct = rng.permutation(np.unique(units))
    return rows[np.isin(units, distinct[: max(2, round(share * len(distinct)))])]


def _fits_far_better(truth: Array, saved: Array, refit: Array, control: Array) -> bool:
    """Return whether the saved model knows the table better than any refit, so that it had something they lack.

    Fewer rows or another seed can make a fit worse on these rows, or a little better, but never far better.
    """
    if truth.dtype.kind != "f" and (saved.min() < 0 or saved.max() > 1):
        return False  # margins have no error to measure
    if saved.ndim == 2:
        wanted = np.eye(saved.shape[1])[truth]
    else:
        wanted = truth.astype(float)
    own, full, other = (float(((each - wanted) ** 2).mean()) for each in (saved, refit, control))
    return min(full, other) - own > max(0.05 * float(wanted.var()), 2 * abs(full - other))
