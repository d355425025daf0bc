"""Measuring the score on samples of the table, of several sizes. Each repeat draws its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auditor.errors import RefitError
from auditor.evaluation.estimate import measure_run
from auditor.inputs.case import Case
from auditor.record import CurvePoint
from auditor.refit.cache import RefitCache
from auditor.refit.evidence import cached
from auditor.refit.experiment import Experiment
from auditor.refit.folds import audit_folds
from auditor.refit.repeats import possible_move
from auditor.refit.results import FoldPredictions
from auditor.stats.types import Array

_SMALLEST = 50  # ten folds need a few rows each
_FIRST_FITS = (2, 4, 6, 8)  # after each of these counts, a large size may stop
_SETTLED = 0.005  # a move of the mean, in the policy's units, too small to see on a curve
_MIN_ROWS_TO_STOP = 2000  # on fewer rows, a few folds can agree by luck
Scored = tuple[RefitCache, FoldPredictions]  # a sample of the table, and a model's predictions on it


@dataclass(frozen=True, eq=False)
class Size:
    """Each model's result at one size, on the same samples and folds."""

    points: list[CurvePoint]
    fold_scores: list[Array]
    samples: int


def sample_order(case: Case, repeat: int = 0) -> Array:
    """Return the rows in an order whose every beginning is a fair sample of the table."""
    rng, structure, truth = np.random.default_rng(case.options.seed + repeat), case.structure, case.outcome.truth
    if structure.times is not None:  # a smaller data set is a shorter history
        return np.argsort(-structure.times, kind="stable")
    if structure.groups is None:
        units = np.arange(case.rows)
    else:
        units = structure.groups
    firsts = rng.permutation(np.unique(units, return_index=True)[1])
    by_class = pd.Series(firsts).groupby(case.outcome.task.strata(truth[firsts]))
    place = np.zeros(units.max() + 1)
    place[units[firsts]] = (by_class.cumcount() + 0.5) / by_class.transform("size")
    return np.lexsort((units, place[units]))


def smallest_size(case: Case, order: Array) -> int:
    """Return the least rows that leave enough of each class, and enough groups, for the folds."""
    truth, needs = case.outcome.truth[order], [0]
    if case.outcome.task.has_classes:
        needs += [int(np.flatnonzero(truth == each)[:3][-1]) + 1 for each in np.unique(truth)]
    for values in filter(lambda each: each is not None, (case.structure.groups, case.structure.times)):
        needs.append(int(np.sort(np.unique(np.asarray(values)[order], return_index=True)[1])[:4][-1]) + 1)
    return max(needs)


def roughly(rows: float) -> int:
    return int(float(f"{rows:.2g}"))


def usual_sizes(least: int, rows: int) -> list[int]:
    """Return about three sizes for each tenfold step, and at least six if the table allows."""
    least = min(rows, max(least, min(_SMALLEST, max(20, rows // 4))))
    if rows > 1.5 * least:
        count = max(6, round(3 * np.log10(rows / least)) + 1)
    else:
        count = 1
    sizes = {max(least, roughly(size)) for size in np.geomspace(least, rows, count)[:-1]}
    return [*sorted(size for size in sizes if size < rows), rows]


def measure_sizes(
    models: Sequence[tuple[RefitCache, Experiment]],
    orders: Sequence[Array],
    sizes: Sequence[int],
    *,
    folds: int,
    all_fits: bool,
) -> Iterator[Size]:
    """Yield each size, with one repeat on the beginning of each order.

    A size too small for the recipe, as for a sampler that needs neighbours, is left out.
    """
    for size in sizes:
        try:
            yield _measure(models, orders, size, folds=folds, all_fits=all_fits)
        except RefitError:
            if size == sizes[-1]:
                raise


def _measure(
    models: Sequence[tuple[RefitCache, Experiment]], orders: Sequence[Array], size: int, *, folds: int, all_fits: bool
) -> Size:
    case = models[0][0].case
    may_stop = not all_fits and size >= _MIN_ROWS_TO_STOP and case.structure.times is None
    done: list[list[Scored]] = [[] for _ in models]
    for repeat, order in enumerate(orders):
        rows = np.sort(order[: _whole_units(case, order, size)])
        caches = [_for_rows(refits, rows) for refits, _ in models]
        scheme = audit_folds(caches[0].case)
        count, is_settled = min(folds, scheme.count), False
        stops = [fits for fits in _FIRST_FITS if fits < count] if may_stop and repeat == 0 else []
        for fits in (*stops, None):
            # The whole table is the same sample each time, so there the repeats differ in their folds.
            part = replace(scheme, count=count, repeats=repeat + 1 if len(rows) == case.rows else 1, first=fits)
            latest = [
                (refits, _last_repeat(refits.run(experiment, part)))
                for refits, (_, experiment) in zip(caches, models, strict=True)
            ]
            so_far = [[*earlier, own] for earlier, own in zip(done, latest, strict=True)]
            if is_settled := may_stop and all(_is_settled(each, count * len(orders)) for each in so_far):
                break
        done = so_far
        if is_settled:
            break
    return Size([point_of(each) for each in done], [_fold_scores(each) for each in done], len(done[0]))


def _last_repeat(run: FoldPredictions) -> FoldPredictions:
    return replace(run, repeats=run.repeats[-1:])


def _for_rows(refits: RefitCache, rows: Array) -> RefitCache:
    if len(rows) == refits.case.rows:
        return refits
    return _on_rows(refits, rows.tobytes()).for_claim(refits.case.stated_claim)


@cached
def _on_rows(refits: RefitCache, packed: bytes) -> RefitCache:
    rows = np.frombuffer(packed, dtype=np.intp)
    return refits.on(refits.case.at(rows), f"Fitting on {len(rows):,} rows")


def _whole_units(case: Case, order: Array, size: int) -> int:
    """Round the size up so that it cuts through no group and no moment."""
    if case.structure.times is None:
        units = case.structure.groups
    else:
        units = case.structure.times
    if units is None or size >= len(order):
        return min(size, len(order))
    return int(np.flatnonzero(units[order] == units[order[size - 1]])[-1]) + 1


def _fold_scores(samples: list[Scored]) -> Array:
    return np.concatenate([run.fold_scores(refits.case.metric) for refits, run in samples])


def _is_settled(samples: list[Scored], planned: int) -> bool:
    (refits, run), scores = samples[0], _fold_scores(samples)
    if not np.isfinite(scores).all():
        return False
    metric = refits.case.metric
    # A few folds can agree by luck, so they are taken to differ at least as much as their test rows imply.
    implied = measure_run(refits, replace(run, repeats=[run.repeats[0][:1]]), metric, is_widened=False).error
    room = refits.policy.scaled(_SETTLED, float(scores.mean()), relative=metric.is_relative)
    return possible_move(scores, implied, max(planned, len(scores))) <= room


def point_of(samples: list[Scored]) -> CurvePoint:
    """Return the mean score of the samples, with the interval that a data set of their size would give."""
    measured = [measure_run(refits, run, refits.case.metric, is_widened=True) for refits, run in samples]
    mean, low, high = np.mean([(each.value, *each.interval) for each in measured], axis=0).tolist()
    scores = _fold_scores(samples)
    defined = scores[np.isfinite(scores)]
    rows = round(np.mean([refits.case.rows for refits, _ in samples]))
    return CurvePoint(rows, mean, float(defined.std()) if defined.size else 0.0, low, high, len(scores))
