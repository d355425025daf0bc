"""The score in each level of a column, and which levels are worse than the others."""

from dataclasses import dataclass

import numpy as np

from auditor.evaluation.estimate import Measurement, is_cross_validated, measure_any_rows
from auditor.inputs.levels import Levels
from auditor.inputs.structure import Dependence, Structure
from auditor.privacy import MAX_HIDDEN_ROWS
from auditor.refit.cache import RefitCache
from auditor.refit.results import FoldPredictions
from auditor.stats.metrics import Metric
from auditor.stats.proportion import z_for
from auditor.stats.types import Array

_MIN_UNITS = 10  # fewer groups or times cannot show how much they differ
_MARGINS_TO_TELL = 2  # with an interval wider than twice the policy's margin, a level's score says little


@dataclass(frozen=True, eq=False)
class Level:
    column: str
    name: str
    run: FoldPredictions
    score: Measurement | None  # None where the metric is undefined, as an AUC is on one class
    ignores: frozenset[Dependence] = frozenset()

    @property
    def label(self) -> str:
        return f"{self.column}={self.name}"


def measured(
    refits: RefitCache, run: FoldPredictions, metric: Metric, ignores: frozenset[Dependence] = frozenset()
) -> Measurement | None:
    is_of_one_class = np.ptp(run.truth[run.rows].astype(float)) == 0
    if np.isnan(run.pooled_scores(metric)).all() or (is_of_one_class and metric.denominator is None):
        return None
    return measure_any_rows(refits, run, metric, is_widened=is_cross_validated(refits), ignores=ignores)


def scored_levels(refits: RefitCache, run: FoldPredictions, column: str, levels: Levels) -> tuple[list[Level], int]:
    """Return each level with enough scored rows to be shown, and the number of the others."""
    counts = np.bincount(levels.codes[run.rows], minlength=len(levels.names))
    runs = {levels.names[code]: run.pooled(levels.codes == code) for code in np.flatnonzero(counts > MAX_HIDDEN_ROWS)}
    shown = []
    for name, own in runs.items():
        ignores = _fixed_by_the_level(refits.case.structure.at(own.rows), column)
        shown.append(Level(column, name, own, measured(refits, own, refits.case.metric, ignores), ignores))
    return shown, int((counts > 0).sum()) - len(shown)


def _fixed_by_the_level(structure: Structure, column: str) -> frozenset[Dependence]:
    """Return the ties that this level does not sample: the score of one site or year is about that site or year."""
    ties: list[tuple[Dependence, str | None, Array | None]] = [
        ("groups", structure.group_column, structure.groups),
        ("time-order", structure.time_column, structure.times),
    ]
    return frozenset(
        tie
        for tie, name, values in ties
        if name == column and values is not None and len(np.unique(values)) < _MIN_UNITS
    )


def is_too_small(refits: RefitCache, level: Level) -> bool:
    if level.score is None:
        return True
    policy, is_relative = refits.policy, refits.case.metric.is_relative
    return not level.score.is_within(
        _MARGINS_TO_TELL * policy.scaled(policy.margin, level.score.value, relative=is_relative)
    )


def worse_than_the_rest(refits: RefitCache, levels: list[Level]) -> list[tuple[Level, float]]:
    """Return each level that is clearly and materially worse than the others of its column, with their mean score.

    The others are averaged and not pooled, since pooled bands of a predictor rank more easily than any one band.
    The intervals are combined as Newcombe does, at Bonferroni's level for all that were looked at.
    """
    metric, policy = refits.case.metric, refits.policy
    scores = {level: level.score for level in levels if level.score is not None}
    stretch = z_for(1 - policy.unusual_chance / max(1, len(scores))) / z_for(policy.confidence)
    ends = {
        level: sorted(metric.sign * (end - each.value) for end in each.spread(each.z * stretch))
        for level, each in scores.items()
    }
    found = []
    for level, own in scores.items():
        others = [each for each in scores if each.column == level.column and each is not level]
        if not others:
            continue
        shares = np.array([scores[each].rows for each in others]) / sum(scores[each].rows for each in others)
        rest = float(shares @ [scores[each].value for each in others])
        noise = np.hypot(ends[level][1], np.linalg.norm(shares * [ends[each][0] for each in others]))
        if metric.sign * (rest - own.value) > max(
            noise, policy.scaled(policy.material_gap, rest, relative=metric.is_relative)
        ):
            found.append((level, rest))
    return sorted(found, key=lambda each: metric.sign * (scores[each[0]].value - each[1]))
