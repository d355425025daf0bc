"""Measuring the score on nested samples of the table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auditor.errors import RefitError
from auditor.evaluation.estimate import measure_run
from auditor.inputs.case import Case
from auditor.record import CurvePoint
from auditor.refit.cache import RefitCache, cached
from auditor.refit.experiment import Experiment
from auditor.refit.folds import audit_folds
from auditor.refit.repeats import is_settled
from auditor.refit.results import FoldPredictions
from auditor.stats.types import Array

_SMALLEST = 50  # ten folds need a few rows each
_FIRST_FITS = (2, 4, 6, 8)  # after each of these counts, a large size may stop
_MIN_ROWS_TO_STOP = 2000  # on fewer rows, a few folds can agree by luck


@dataclass(frozen=True, eq=False)
class Size:
    """Each model's result on one sample, on the same folds."""

    points: list[CurvePoint]
    fold_scores: list[Array]


def sample_order(case: Case) -> Array:
    """Return the rows in an order whose every beginning is a fair sample of the table."""
    rng, structure, truth = np.random.default_rng(case.options.seed), case.structure, case.outcome.truth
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
    order: Array,
    sizes: Sequence[int],
    *,
    folds: int,
    repeats: int,
    all_fits: bool,
) -> Iterator[Size]:
    """A sample too small for the recipe, as for a sampler that needs neighbours, is left out."""
    for size in sizes:
        try:
            yield _measure(models, order, size, folds=folds, repeats=repeats, all_fits=all_fits)
        except RefitError:
            if size == sizes[-1]:
                raise


def _measure(
    models: Sequence[tuple[RefitCache, Experiment]],
    order: Array,
    size: int,
    *,
    folds: int,
    repeats: int,
    all_fits: bool,
) -> Size:
    rows = np.sort(order[: _whole_units(models[0][0].case, order, size)])
    caches = [
        refits
        if len(rows) == refits.case.rows
        else _on_rows(refits, rows.tobytes()).for_claim(refits.case.stated_claim)
        for refits, _ in models
    ]
    scheme = audit_folds(caches[0].case)
    scheme = replace(scheme, count=min(folds, scheme.count), repeats=repeats)
    stops = [
        *(fits for fits in _FIRST_FITS if fits < scheme.count),
        *(scheme.count * each for each in range(1, repeats)),
    ]
    may_stop = not all_fits and len(rows) >= _MIN_ROWS_TO_STOP and caches[0].case.structure.times is None
    for fits in [*(stops if may_stop else []), None]:
        # Fewer repeats begin the same folds, and spare a large table the drawing of the rest.
        if fits is None:
            part = scheme
        else:
            part = replace(scheme, repeats=-(-fits // scheme.count), first=fits)
        runs = [refits.run(experiment, part) for refits, (_, experiment) in zip(caches, models, strict=True)]
        if fits and all(
            _is_settled(refits, run, scheme.count * repeats) for refits, run in zip(caches, runs, strict=True)
        ):
            break
    scores = [run.fold_scores(caches[0].case.metric) for run in runs]
    return Size([_point(*each) for each in zip(caches, runs, scores, strict=True)], scores)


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


def _is_settled(refits: RefitCache, run: FoldPredictions, planned: int) -> bool:
    metric, scores = refits.case.metric, run.fold_scores(refits.case.metric)
    if not np.isfinite(scores).all():
        return False
    # A few folds can agree by luck, so they are taken to differ at least as much as their test rows imply.
    implied = measure_run(refits, replace(run, repeats=[run.repeats[0][:1]]), metric, is_widened=False).error
    return is_settled(scores, implied, planned, refits.case, refits.policy)


def _point(refits: RefitCache, run: FoldPredictions, scores: Array) -> CurvePoint:
    measured, defined = measure_run(refits, run, refits.case.metric, is_widened=True), scores[np.isfinite(scores)]
    low, high = map(float, measured.interval)
    return CurvePoint(
        refits.case.rows, measured.value, float(defined.std()) if defined.size else 0.0, low, high, len(scores)
    )
