from dataclasses import replace

import numpy as np
from msgspec import structs

from auditor.evaluation import curve_reading, learning_curve
from auditor.evaluation.estimate import basis
from auditor.evaluation.repairs import honest_experiment
from auditor.inputs.case import Case
from auditor.policy import Policy
from auditor.reconstruction.as_saved import is_refit_faithful
from auditor.record import Finding, ForecastPoint
from auditor.refit.cache import RefitCache
from auditor.wording import with_range

_SIZES, _SMALLEST_SHARE, _FOLDS, _MIN_ROWS = 4, 1 / 8, 5, 20


def check(case: Case, refits: RefitCache, policy: Policy) -> Finding:
    """Would more rows give a better model?

    What it checks:
        It cross-validates the recipe once, with five folds, on an eighth, a quarter and half of the rows, adds the
        score on all of them, and forecasts the score at four times as many.
        It informs, and never blocks a pass.
    Why it matters:
        More rows always narrow the interval, but they raise the score only while the curve still climbs. Once
        it is level, the model needs better columns instead.
    How to fix it:
        Run auditor curve for more sizes and repeats, and for the rows needed to reach a given score.
    What it cannot see:
        Four quick points on a small table show only a strong trend.
    References:
        Viering and Loog (2023), The shape of learning curves: a review.
    """
    source = basis(refits)  # a curve of scores that keep a leak would mislead
    if not is_refit_faithful(refits):
        return Finding(
            status="skipped", summary="A refit does not give the saved model, so its curve is not this model's."
        )
    experiment, order = honest_experiment(refits), learning_curve.sample_order(case)
    order = order[~np.isin(order, list(experiment.dropped_rows))]
    least = max(_MIN_ROWS, learning_curve.smallest_size(case, order))
    if len(order) < 3 * least:
        return Finding(status="skipped", summary="The table is too small to draw a curve from.")
    sizes = np.geomspace(max(least, len(order) * _SMALLEST_SHARE), len(order), _SIZES).round().astype(int).tolist()
    models = [(refits, replace(experiment, dropped_rows=frozenset()))]
    has_last_point = not (source.on_test_rows or source.is_from_runs) and case.structure.times is None
    measured = learning_curve.measure_sizes(
        models, [order], sizes[:-1] if has_last_point else sizes, folds=_FOLDS, all_fits=False
    )
    points = [size.points[0] for size in measured]
    if has_last_point:
        # Five folds train on a smaller share than the audit's own, so each sample stands for a smaller table.
        share = min(1, (1 - 1 / _FOLDS) / (1 - 1 / refits.folds.count))
        points = [structs.replace(each, rows=round(share * each.rows)) for each in points]
        points.append(structs.replace(learning_curve.point_of([(refits, source.run)]), rows=len(order)))
    reading = curve_reading.Reading(points, case.metric, policy, case.options.seed)
    furthest = curve_reading.TESTED_REACH * reading.last.rows
    ahead = reading.forecast_at([furthest])
    return Finding(
        status="pass" if reading.trend()[0] == "level" else "note",
        summary=" ".join([reading.trend()[1], *(_gain(reading, each) for each in ahead)]),
        figures={
            name: value
            for each in ahead
            for name, value in zip(
                ("rows", "forecast", "low", "high"), (each.rows, each.value, each.low, each.high), strict=True
            )
        },
        basis="measured",
        chart=curve_reading.chart({"": reading}, furthest, with_folds=False),
    )


def _gain(reading: curve_reading.Reading, ahead: ForecastPoint) -> str:
    """The curve may have folds of its own, so only its change is quoted, and not a second score for the model."""
    change = (value - reading.last.mean for value in (ahead.value, ahead.low, ahead.high))
    return f"At {ahead.rows:,} rows, expect it to change by {with_range(*change)}."
