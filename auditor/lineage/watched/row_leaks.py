"""Leaks that show in which rows were scored: copies, made-up rows, and rows dropped for their outcome."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from auditor.inputs.watched import Oversampling
from auditor.lineage.watched.observation import Capture, Step, as_frame
from auditor.lineage.watched.readings import Reading
from auditor.lineage.watched.scores import Score
from auditor.stats.types import Array
from auditor.watcher.rows import ROWS_PER_TABLE

# These look at the outcome's column too, but drop the same rows whatever it holds.
_CLEANING = ("dropna", "drop_duplicates")
# A step has thinned by class if it dropped none of a class of which a blind choice would have dropped this many.
_MIN_EXPECTED = 8
_MAX_P_VALUE = 1e-4  # a false "not at random" would accuse an honest script
# These drop the rows that lie nearest to another class, which are the hard ones.
_SAMPLERS_BY_DISTANCE = {
    *("TomekLinks", "NearMiss", "AllKNN", "OneSidedSelection", "NeighbourhoodCleaningRule"),
    *("EditedNearestNeighbours", "RepeatedEditedNearestNeighbours", "CondensedNearestNeighbour"),
    "InstanceHardnessThreshold",
}


@dataclass(frozen=True, eq=False)
class Thinning:
    steps: list[Step]
    dropped: int
    class_weights: Array


def adding_steps(score: Score, capture: Capture) -> list[Step]:
    """Return the steps that copied or made up rows, if any such row was scored."""
    if score.ids is None:
        return []
    first = score.evaluations[0].ids
    if (score.ids >= 0).all() and not score.was_fitted_on.any() and len(np.unique(first)) == len(first):
        return []
    return [step for step in capture.steps if step.name != "merge" and _added(step)]


def _added(step: Step) -> int:
    def repeats(ids: Array) -> int:
        return len(ids) - len(np.unique(ids))

    return max(0, repeats(step.after) - repeats(step.before)) + int((~np.isin(step.after, step.before)).sum())


def oversampling(capture: Capture) -> Oversampling | None:
    """Return how the training rows were topped up, or None if they were not."""
    ids = capture.training_ids
    if ids is None or ((ids >= 0).all() and len(np.unique(ids)) == len(ids)):
        return None
    counts = np.unique(capture.labels, return_counts=True)[1]
    return Oversampling(bool((ids < 0).any()), float(round(counts.min() / counts.max(), 2)))


def rows_used(score: Score) -> Array:
    assert score.ids is not None
    return np.unique(np.concatenate([score.ids, *(fit.ids for fit in score.fits if fit.ids is not None)]))


def dropping_steps(score: Score, capture: Capture) -> list[tuple[Step, Array]]:
    """Return each step on the way to the score that dropped rows for good, with those rows."""
    if score.ids is None or not any(fit.ids is not None for fit in score.fits):
        return []
    used = rows_used(score)
    steps = [step for step in capture.steps if not step.is_library and step.name not in _CLEANING]
    pairs = [(step, np.setdiff1d(step.before, step.after)) for step in steps]
    return [(step, dropped) for step, dropped in pairs if len(dropped) and not np.isin(dropped, used).any()]


def _is_blind(step: Step, capture: Capture, dropped: Array, kept: Array) -> bool:
    """Return whether the rows that were dropped are like the kept rows of their class, as a random choice is."""
    if step.name in _SAMPLERS_BY_DISTANCE:
        return False
    numbers = as_frame(capture.raw).set_axis(capture.raw_ids).select_dtypes("number") if capture.raw else pd.DataFrame()
    # A column that only counts the rows differs whenever the first rows of a class are kept.
    columns = [each.dropna() for _, each in numbers.items() if not each.is_monotonic_increasing]
    sides = [(each[each.index.isin(dropped)], each[each.index.isin(kept)]) for each in columns]
    p_values = [ks_2samp(*pair, method="asymp").pvalue for pair in sides if min(map(len, pair))]
    return bool(min(p_values, default=1) * max(1, len(p_values)) > _MAX_P_VALUE)


def thinning(reading: Reading, capture: Capture) -> Thinning | None:
    """Return the step that dropped rows of only some classes at random, and the weights that restore the balance."""
    column, score, outcome = capture.outcome, reading.score, reading.outcome
    if column is None or score.ids is None or not outcome.task.has_classes or score.ids.min() < 0:
        return None
    if not np.array_equal(column.ids, column.ids_in_its_table):
        return None
    class_of_level = np.full(column.levels.max() + 1, -1)

    def levels(ids: Array) -> Array:
        return np.asarray(column.levels[ids[ids // ROWS_PER_TABLE == column.table] % ROWS_PER_TABLE])

    def counts(ids: Array) -> Array:
        classes = class_of_level[levels(ids)]
        return np.bincount(classes[classes >= 0], minlength=len(outcome.classes))

    class_of_level[levels(score.ids)] = outcome.truth[score.ids // ROWS_PER_TABLE == column.table]
    kept, found, lost = counts(rows_used(score)), [], np.empty(0, int)
    for step, dropped in dropping_steps(score, capture):
        own = counts(dropped)
        is_by_class = ((own == 0) & (own.sum() * kept / kept.sum() >= _MIN_EXPECTED)).any()
        rest = rows_used(score)[rows_used(score) // ROWS_PER_TABLE == column.table]
        if is_by_class and _is_blind(step, capture, dropped, rest[np.isin(levels(rest), levels(dropped))]):
            found.append(step)
            lost = np.union1d(lost, dropped)
    if not found:
        return None
    return Thinning(found, len(lost), (kept + counts(lost)) / np.maximum(kept, 1))
