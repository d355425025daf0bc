"""What the author left out: columns that are said never to have been candidates, and rows with no outcome."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import ks_2samp

from auditor.errors import RefitError
from auditor.estimators.calls import quietly
from auditor.evaluation.estimate import basis
from auditor.inputs.case import Case, as_model_takes
from auditor.reconstruction.outside_selection import outside_choice
from auditor.refit.cache import RefitCache
from auditor.refit.results import Fold, FoldPredictions
from auditor.stats.types import Array
from auditor.tasks.predict import predict


@dataclass(frozen=True)
class BlankOutcomes:
    share: float  # of all rows
    score_if_wrong: float  # the score, if the model were as wrong about them as it can be
    p_value: float | None  # that the model's predictions for them differ from the rest by chance alone


def with_ignored_columns_tried(refits: RefitCache, *, may_adopt: bool) -> Case:
    """Return the case with its ignored columns as candidates, if the model's columns were plainly picked from them."""
    case = refits.case
    ignored = tuple(name for name in case.numeric(case.columns.ignored) if name not in case.columns.taken)
    if not ignored or not case.can_refit:
        return case
    pool = {*case.columns.candidates, *ignored}
    candidates = tuple(name for name in case.table.columns if name in pool)
    widened = replace(case, columns=replace(case.columns, candidates=candidates, were_ignored_candidates=True))
    choice = outside_choice(refits.on(widened))
    if choice is None or choice.p_unseen > refits.policy.rare_chance:
        return case
    if not may_adopt:
        return replace(case, columns=replace(case.columns, were_ignored_candidates=True))
    return widened


def blank_outcomes(refits: RefitCache) -> BlankOutcomes:
    """Return what the rows with no outcome could hide."""
    case, run = refits.case, basis(refits).run
    share = len(case.unlabelled) / (len(case.unlabelled) + case.rows)
    held_out, blank = _as_one_column(run.pooled_predictions.scores), _blank_scores(case)
    # Scored rows stand in for the blank ones: those with the same predictions, or else an even spread.
    count, order = max(1, round(len(run.rows) * share / (1 - share))), np.argsort(held_out, kind="stable")
    places, p_value = np.linspace(0, 1, count) * len(order), None
    if blank is not None:
        places = np.searchsorted(held_out[order], np.quantile(blank, np.linspace(0, 1, count))).astype(float)
        p_value = float(ks_2samp(blank, held_out).pvalue)
    stand_ins = order[np.minimum(places.astype(int), len(order) - 1)]
    change = _pooled_score(case, run, stand_ins) - _pooled_score(case, run, stand_ins[:0])
    return BlankOutcomes(share, run.score(case.metric) + change, p_value)


def _pooled_score(case: Case, run: FoldPredictions, wrong: Array) -> float:
    """Return the first repeat's score, with the rows at these positions added again with a wrong outcome."""
    truth, calls = run.truth[run.rows], run.pooled_predictions.labels[wrong]
    if case.outcome.task.has_classes:
        added = ((calls + 1) % len(case.outcome.classes)).astype(truth.dtype)
    else:
        added = 2 * truth.mean() - calls
    positions = np.concatenate([np.arange(len(truth)), wrong])
    weights = None if run.weights is None else run.weights[run.rows][positions]
    fold = Fold(np.arange(len(positions)), run.pooled_predictions.at(positions))
    return FoldPredictions(np.concatenate([truth, added]), [[fold]], weights).score(case.metric)


def _blank_scores(case: Case) -> Array | None:
    """Return the saved model's scores for the rows with no outcome, or None if it cannot give them."""
    if case.stored is not None or not set(case.columns.taken) <= set(case.unlabelled.columns):
        return None
    taken = case.unlabelled[list(case.columns.taken)]
    features = as_model_takes(taken, case.model.form)
    try:
        with quietly():
            return _as_one_column(predict(case.model.estimator, features, case.outcome).scores)
    except RefitError:  # these rows may be too incomplete to score
        return None


def _as_one_column(scores: Array) -> Array:
    return scores if scores.ndim == 1 else np.asarray(scores.max(axis=1))
