"""How many repeats an estimate needs. The rule reads only scores, so it gives the same answer on any machine."""

from collections.abc import Callable
from math import sqrt

import numpy as np

from auditor.inputs.case import Case
from auditor.inputs.scorers import metrics_by_task
from auditor.policy import Policy
from auditor.refit.results import FoldPredictions
from auditor.stats.intervals import CROSS_VALIDATION_WIDENING
from auditor.stats.proportion import z_for
from auditor.stats.types import Array, Interval

_SETTLED = 0.1  # of the interval's half-width: a move that no reader of the interval would notice
# Two repeats can agree by luck, so they are taken to differ by at least this share of the half-width, as stable
# models' do.
_MIN_SPREAD = 0.05
# From here fits are slow, and a tenth of the half-width is far under the least difference that the policy heeds.
_MANY_ROWS = 2000
_MOVE_FOR_A_WIDTH = 5  # an interval's half-width changes by about a fifth as much as its score, or less


def possible_move(scores: Array, least_spread: float, planned: int) -> float:
    """Return how far the rest of the planned scores could move the mean of these, 19 times in 20. NaN if any is."""
    spread = float(np.maximum(scores.std(ddof=1), least_spread))
    return 2 * spread * sqrt(1 / len(scores) - 1 / planned)


def repeats_needed(
    run_with: Callable[[int], FoldPredictions], planned: int, case: Case, policy: Policy, *, is_repaired: bool
) -> int:
    """Return the least repeats after which more could neither move the estimate nor take it across a threshold."""
    for repeats in range(2, planned):
        run = run_with(repeats)
        scores = run.repeat_scores(case.metric)
        if not np.isfinite(scores).all():
            break
        spread = case.metric.interval.spread(run.sample(case.metric, case.options.seed).unweighted())
        interval = spread(z_for(policy.confidence) * CROSS_VALIDATION_WIDENING)
        mean, half_width = float(scores.mean()), interval.half_width
        gaps = _gaps_to_thresholds(case, policy, mean, interval, is_repaired=is_repaired)
        unnoticed = _SETTLED * half_width
        if case.rows >= _MANY_ROWS:
            unnoticed = max(unnoticed, policy.scaled(policy.material_inflation, mean, relative=case.metric.is_relative))
        room = min([unnoticed, *gaps])
        if possible_move(scores, _MIN_SPREAD * half_width, planned) <= room:
            return repeats
    return planned


def _gaps_to_thresholds(
    case: Case, policy: Policy, score: float, interval: Interval, *, is_repaired: bool
) -> list[float]:
    """Return how far the score is from changing a status: by no skill, the margin, the claim or a minimum."""
    metric, outcome = case.metric, case.outcome
    constant = metric.constant_predictions(outcome.truth, outcome.weights, len(outcome.classes))
    poorer_end = interval.high if metric.is_error else interval.low
    gaps = [poorer_end - metric.of(outcome.truth, constant, outcome.weights)]
    margin = policy.scaled(policy.margin, score, relative=metric.is_relative)
    gaps.append(_MOVE_FOR_A_WIDTH * (interval.half_width - margin))
    if case.stated_claim is not None:
        excess = metric.sign * (case.claim.most_modest - score)
        for allowed in (policy.material_gap, *([policy.material_inflation, 0] if is_repaired else [])):
            gaps.append(excess - policy.scaled(allowed, score, relative=metric.is_relative))
    for name, bar in policy.minimum_score.items():
        if metrics_by_task(name).get(outcome.task) == metric:
            gaps += [end - (abs(bar) if metric.is_error else bar) for end in interval]
    return [abs(gap) for gap in gaps if np.isfinite(gap)]
