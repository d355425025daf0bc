from dataclasses import replace

import numpy as np

from auditor.checks.draws_chart import draws_chart
from auditor.evidence.comparison import compare, on_same_folds
from auditor.evidence.estimate import Measurement, basis, is_textbook_case, measure, no_skill_score
from auditor.evidence.lab import Lab
from auditor.evidence.permutation import PermutationTest, needs_refits, permutation_test
from auditor.inputs.case import Case
from auditor.inputs.predictions import Predictions
from auditor.policy import Policy
from auditor.record import Finding, Point
from auditor.stats import bootstrap
from auditor.stats.metrics import ACCURACY, BALANCED_ACCURACY, PRECISION, RECALL, ROC_AUC, SKILL, SPECIFICITY, Metric
from auditor.stats.types import Array, Interval
from auditor.wording import number, p_value, with_range


def check(case: Case, lab: Lab, policy: Policy) -> Finding:
    """Does the model beat always giving the same answer?

    What it checks:
        It scores the best constant answer on the same rows, and warns unless the model's lead is beyond
        chance. A constant answer can have perfect recall or specificity, so those are judged by balanced accuracy.
        Unless the lead is twice its margin of error, it also shuffles the outcomes and runs the whole recipe again,
        stopping once the answer is clear. The model must do better than it does on shuffled outcomes.
    Why it matters:
        When 15% of rows are positive, always answering no is 85% accurate. A score means something only
        by its distance from that.
    How to fix it:
        Report a metric that a constant answer cannot flatter, such as AUC or balanced accuracy. If the
        model has no lead there either, it needs better predictors or more rows.
    What it cannot see:
        Beating a constant answer does not mean beating a simple rule.
    References:
        Dietterich (1998), Approximate statistical tests for comparing supervised classification learning algorithms.
    """
    metric = BALANCED_ACCURACY if case.metric in (RECALL, SPECIFICITY) else case.metric
    run, measured = basis(lab).run, measure(lab, metric)
    baseline, constant = no_skill_score(lab, metric, run.rows)
    if not np.isfinite(baseline):
        return Finding(
            status="note", summary=f"A constant answer has no {metric.label} to compare with.", basis="measured"
        )
    lead = metric.sign * (measured.value - baseline)
    if metric is ACCURACY and is_textbook_case(lab):
        result = compare(lab, run, on_same_folds(run, Predictions(constant, constant, None), run.rows), metric)
        interval, is_ahead, how = result.interval, result.is_better, f"judged by {result.method}"
    else:
        interval = _interval_of_lead(metric, measured, constant, baseline, lead)
        is_ahead, how = interval.low > 0, "on the same rows"
    working = [f"The model's lead in {metric.label} is {with_range(lead, *interval)}, {how}."]
    figures = {"other_score": baseline, "difference": lead, "low": interval.low, "high": interval.high}
    skill, chart, beats_chance = SKILL[case.outcome.task].label, None, True
    # Shuffling takes many refits, and cannot overturn a lead that is twice its own margin of error.
    if not (is_ahead and interval.low > lead / 2 and needs_refits(lab)):
        shuffles = permutation_test(lab)
        working.append(_describe(shuffles, skill))
        figures |= {"permutation_p": shuffles.chance, "permutations": len(shuffles.shuffled.values)}
        if not (beats_chance := shuffles.chance <= 1 - policy.confidence + 1e-9):
            real = Point("Real outcomes", shuffles.observed, tone="honest")
            chart = draws_chart(shuffles.shuffled, real, skill, "Scores on shuffled outcomes.")
    rival = f"giving every row the same {'value' if metric.needs == 'values' else 'risk'}"
    if metric.needs == "labels":
        rival = f"always answering “{case.outcome.class_names[int(constant[0])]}”"
    scores = f"{metric.label} {number(measured.value)} against {number(baseline)}"
    return Finding(
        status="pass" if is_ahead and beats_chance else "warn",
        summary=f"The model {'beats' if is_ahead else 'is not shown to beat'} {rival}: {scores}."
        + (" But shuffled outcomes do as well too often to rule out luck." if is_ahead and not beats_chance else ""),
        figures=figures,
        basis="measured",
        working=working,
        remedy="" if is_ahead and beats_chance else _remedy(metric, rival),
        chart=chart,
    )


def _describe(test: PermutationTest, skill: str) -> str:
    how = "with the whole recipe refitted each time" if test.refits else "of the scored rows"
    return (
        f"Over {len(test.shuffled.values):,} shuffles of the outcomes {how}, the {skill} is "
        f"{number(test.shuffled.mean, 2)} on average, against "
        f"{number(test.observed, 2)} with the real ones ({p_value(test.chance)})."
    )


def _interval_of_lead(metric: Metric, measured: Measurement, constant: Array, baseline: float, lead: float) -> Interval:
    if metric in (ROC_AUC, BALANCED_ACCURACY):  # a constant answer scores one half on any rows
        return Interval(measured.interval.low - baseline, measured.interval.high - baseline)
    sample = measured.sample
    rival = replace(sample, predicted=constant[None])
    moved = bootstrap.deviations(
        lambda weights: metric.sign * (sample.scores(metric.score, weights) - rival.scores(metric.score, weights)),
        measured.rows,
        seed=sample.seed,
        is_slow=metric.is_slow,
    )
    paired = bootstrap.percentile_spread(lead, moved)(measured.z) if moved.size else Interval(-1.0, 1.0)
    if metric is PRECISION:
        # A precision of three out of three resamples to itself, so the bootstrap alone would trust it.
        return Interval(min(paired.low, measured.interval.low - baseline), paired.high)
    return paired


def _remedy(metric: Metric, rival: str) -> str:
    if metric is ACCURACY:
        return f"Judge the model by AUC or balanced accuracy: its accuracy may be no more than {rival}."
    return f"Do not rely on the model until it is shown to do better than {rival}."
