"""How many repeats a heavy search needs. The rule reads only scores, so it gives the same answer on any machine."""

from collections.abc import Callable
from math import sqrt

from auditor.estimators.introspection import is_search, walk_estimators
from auditor.estimators.libraries import library_of
from auditor.inputs.case import Case
from auditor.policy import Policy
from auditor.refit.results import FoldPredictions
from auditor.stats.intervals import CROSS_VALIDATION_WIDENING
from auditor.stats.proportion import z_for
from auditor.stats.types import Array

# More fits are pointless once they would move the mean by less than this, in the policy's units, 19 times in 20.
SETTLED, _SETTLED_Z = 0.005, 2
_HEAVY_FITS = 25
# Two repeats can agree by luck. They usually differ by about this share of the interval's reach.
_MIN_SPREAD = 0.1


def may_stop_early(case: Case) -> bool:
    searches = filter(is_search, walk_estimators(case.model.estimator))
    fits = sum(len(library_of(search).tried_settings(search)) * search.n_splits_ for search in searches)
    return case.options.repeats is None and case.structure.times is None and fits >= _HEAVY_FITS


def is_settled(scores: Array, least_spread: float, planned: int, case: Case, policy: Policy) -> bool:
    """Return whether the mean of these scores is already that of all the planned ones. With a NaN it is not."""
    error = max(float(scores.std(ddof=1)), least_spread) * sqrt(1 / len(scores) - 1 / planned)
    return _SETTLED_Z * error <= policy.scaled(SETTLED, float(scores.mean()), relative=case.metric.is_relative)


def repeats_needed(run_with: Callable[[int], FoldPredictions], planned: int, case: Case, policy: Policy) -> int:
    for repeats in range(2, planned):
        run = run_with(repeats)
        spread = case.metric.interval.spread(run.sample(case.metric, case.options.seed).unweighted())
        half_width = spread(z_for(0.95) * CROSS_VALIDATION_WIDENING).half_width
        if is_settled(run.repeat_scores(case.metric), _MIN_SPREAD * half_width, planned, case, policy):
            return repeats
    return planned
