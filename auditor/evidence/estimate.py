"""The honest score, and its interval."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from auditor.errors import RefitError
from auditor.estimators.searches import tuners_of
from auditor.evaluation.repairs import honest_variant
from auditor.evidence.comparison import on_same_folds
from auditor.evidence.held_out_run import held_out_run
from auditor.evidence.lab import Lab, shared
from auditor.evidence.lucky_split import lucky_split
from auditor.evidence.persistence import previous_rows
from auditor.evidence.repeats import SETTLED
from auditor.evidence.run import Run
from auditor.evidence.variant import Variant
from auditor.evidence.withholding import why_no_estimate
from auditor.inputs.design import Holdout
from auditor.leakage.catalogue import LEAKS
from auditor.reconstruction.detection import Found
from auditor.record import Estimate
from auditor.stats import bootstrap
from auditor.stats.intervals import CROSS_VALIDATION_WIDENING, Sample
from auditor.stats.metrics import Metric
from auditor.stats.proportion import z_for
from auditor.stats.types import Array, Interval, Spread
from auditor.wording import listed


@dataclass(frozen=True)
class Basis:
    """The predictions that the honest score rests on."""

    run: Run
    on_test_rows: bool
    lead: str
    method: str


@dataclass(frozen=True)
class Measurement:
    sample: Sample
    spread: Spread
    z: float

    @property
    def value(self) -> float:
        return self.sample.value

    @property
    def rows(self) -> int:
        return len(self.sample.truth)

    @property
    def interval(self) -> Interval:
        return self.spread(self.z)

    def is_within(self, margin: float) -> bool:
        return self.interval.half_width <= margin

    @property
    def error(self) -> float:
        return self.interval.half_width / z_for(0.95)


@shared
def basis(lab: Lab) -> Basis:
    """Return the predictions behind the honest score. Raises NoEstimateError if there can be none."""
    case = lab.case
    if (error := why_no_estimate(lab)) is not None:
        raise error
    if case.split is not None and (run := held_out_run(lab)) is not None and not isinstance(lucky_split(lab), Found):
        rows = f"the {len(run.rows):,} test rows"
        rows += "" if len(run.rows) == len(case.split.test) else " that are not copies"
        return Basis(run, True, f"On {rows}", f"score on {rows}")
    variant = honest_variant(lab)
    nested = "nested " if tuners_of(case.model.estimator) else ""
    method = nested + lab.settled_folds.describe(case.structure)
    if lab.settled_folds != lab.folds:
        share = f"{lab.policy.scaled(SETTLED, 1, relative=True):.1%}" if case.metric.is_relative else SETTLED
        method += f" of {lab.folds.repeats}, since twice the standard error of what the rest could add is under {share}"
    return Basis(lab.run(variant), False, _lead(lab, variant), method)


def _lead(lab: Lab, variant: Variant) -> str:
    """Return the opening of the sentence that states the estimate."""
    conditions = list(filter(None, (leak.condition(lab, variant) for leak in LEAKS)))
    if nested := list(filter(None, (leak.nested_step(lab, variant) for leak in LEAKS))):
        conditions.append(f"{listed(nested)} inside the folds")
    if not conditions:
        return f"Cross-validated on all {lab.case.rows:,} rows"
    return f"With {listed(conditions)}"


@shared
def measure(lab: Lab, metric: Metric) -> Measurement:
    return measure_run(lab, basis(lab).run, metric, is_widened=is_cross_validated(lab))


def measure_run(lab: Lab, run: Run, metric: Metric, *, is_widened: bool) -> Measurement:
    case, level = lab.case, lab.policy.confidence
    if np.ptp(run.truth[run.rows].astype(float)) == 0:
        raise RefitError("All the scored rows have the same outcome. Check that the time column does not follow it.")
    sample = run.sample(metric, case.options.seed)
    z, clusters = z_for(level), case.structure.at(run.rows).clusters()
    if clusters is not None or sample.weights is not None:
        plain, weighted = (partial(each.scores, metric.score) for each in (sample.unweighted(), sample))
        units = np.arange(len(sample.truth)) if clusters is None else clusters
        z = bootstrap.design_quantile(plain, weighted, units, level=level, seed=sample.seed, is_slow=metric.is_slow)
    z *= CROSS_VALIDATION_WIDENING if is_widened else 1
    return Measurement(sample, metric.interval.spread(sample.unweighted()), z)


def margin_for(lab: Lab) -> float:
    """Return the widest half-width that the policy accepts, in the units of the claimed metric."""
    metric = lab.case.metric
    return lab.policy.scaled(lab.policy.margin, measure(lab, metric).value, relative=metric.is_relative)


def is_cross_validated(lab: Lab) -> bool:
    return not basis(lab).on_test_rows or (isinstance(lab.case.design, Holdout) and lab.case.design.is_out_of_fold)


def is_textbook_case(lab: Lab) -> bool:
    """Say whether the score rests on equal, independent test rows, as the usual formulas assume."""
    return not is_cross_validated(lab) and not lab.case.structure.ties and lab.case.outcome.weights is None


def no_skill_score(lab: Lab, metric: Metric, rows: Array | slice = slice(None)) -> tuple[float, Array]:
    """Return the score of the best constant answer on these rows, and that answer for each of them."""
    outcome = lab.case.outcome.at(np.arange(lab.case.rows)[rows])
    constant = metric.constant_predictions(outcome.truth, outcome.weights, len(outcome.classes))
    return metric.of(outcome.truth, constant, outcome.weights), constant


def last_known_run(lab: Lab, metric: Metric) -> Run | None:
    """Return the last known outcome as predictions of the scored rows, if it does better than a constant answer."""
    case, run = lab.case, basis(lab).run
    if (previous := previous_rows(case.structure, case.outcome.truth)) is None:
        return None
    naive = on_same_folds(run, case.outcome.task.last_known(case.outcome, previous))
    return naive if metric.sign * (naive.score(metric) - no_skill_score(lab, metric, run.rows)[0]) > 0 else None


def estimate(lab: Lab) -> Estimate:
    source, metric = basis(lab), lab.case.metric
    measured, repeats = measure(lab, metric), source.run.repeat_scores(metric)
    folds = [] if source.on_test_rows else source.run.fold_scores(metric).ravel().tolist()
    widened = f", widened by {CROSS_VALIDATION_WIDENING}" if is_cross_validated(lab) else ""
    if lab.case.outcome.weights is not None:
        widened += ", allowing for the weights"
    if lab.case.structure.ties:
        widened += ", allowing for the likeness of rows that are tied together"
    return Estimate(
        value=measured.value,
        low=float(measured.interval.low),
        high=float(measured.interval.high),
        method=f"{source.method}; {metric.interval.name}{widened}",
        fold_scores=[score if np.isfinite(score) else None for score in folds],
        repeat_sd=float(np.nanstd(repeats, ddof=1)) if np.isfinite(repeats).sum() > 1 else None,
        rows=measured.rows,
        lead=source.lead,
    )
