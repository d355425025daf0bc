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
    case, run = refits.case, basis(refits).run
    share = len(case.unlabelled) / (len(case.unlabelled) + case.rows)
    # That share of the scored rows stands in for them, with outcomes that run against the predictions.
    scores = run.pooled_predictions.scores
    order = np.argsort(scores if scores.ndim == 1 else scores.argmax(axis=1), kind="stable")
    chosen = run.rows[order[np.linspace(0, len(order) - 1, round(share * len(order))).astype(int)]]
    truth = run.truth.copy()
    truth[chosen] = np.sort(truth[chosen])[::-1]
    return BlankOutcomes(share, replace(run, truth=truth).score(case.metric), _p_value(refits))


def _p_value(refits: RefitCache) -> float | None:
    case = refits.case
    if case.stored is not None or not set(case.columns.taken) <= set(case.unlabelled.columns):
        return None
    features = as_model_takes(
        case.unlabelled[list(case.columns.taken)], case.model.column_names is not None, case.model.reads_text
    )
    try:
        with quietly():
            scores = predict(case.model.estimator, features, case.outcome).scores
    except RefitError:  # these rows may be too incomplete to score
        return None
    # A model's predictions for its own training rows are too sure of themselves to compare with.
    held_out = basis(refits).run.pooled_predictions.scores
    if scores.ndim == 2:
        scores, held_out = scores.max(axis=1), held_out.max(axis=1)
    return float(ks_2samp(scores, held_out).pvalue)
