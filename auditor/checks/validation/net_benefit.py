from functools import partial

import numpy as np

from auditor.evaluation.estimate import basis
from auditor.evaluation.validation.means import mean_over_rows
from auditor.inputs.case import Case
from auditor.record import Curve, Finding, Series, Status
from auditor.refit.cache import RefitCache
from auditor.refit.results import Fold, FoldPredictions
from auditor.stats.types import Array
from auditor.wording import listed, with_range

_POINTS, _REACH = 40, 3  # thresholds beyond three times the event's share are seldom anyone's
_ALL, _NONE, _RULE = "treating all", "treating none", "the rule"


def check(case: Case, refits: RefitCache) -> Finding:
    """Would acting on the model do more good than harm?

    What it checks:
        It draws the decision curve: at each threshold, the events found less the false alarms, which count by the
        threshold's odds. The rivals are treating all, treating none, and a --rule that gives yes or no. At
        --decision-threshold, it warns if the model is shown to do worse than any of them.
    Why it matters:
        A model that ranks well can still lead to worse decisions than no model, if its risks are off or the
        threshold lies where it cannot tell cases apart.
    How to fix it:
        Recalibrate the model, or keep to the simpler course at this threshold.
    What it cannot see:
        Whether the threshold reflects the real costs, and the cost of using the model at all.
    References:
        Vickers and Elkin (2006), Decision curve analysis: a novel method for evaluating prediction models.
    """
    run, threshold = basis(refits).run.pooled(), case.options.decision_threshold
    if not run.pooled_predictions.has("probabilities"):
        return Finding(status="skipped", summary="The model gives no probabilities, so it has no decision curve.")
    rivals = {_ALL: np.ones(case.rows, bool), _NONE: np.zeros(case.rows, bool)}
    if case.rule is not None and case.rule.is_yes_no:
        rivals[_RULE] = case.rule.fires
    chart = _chart(run, rivals, threshold)
    if threshold is None:
        summary = "The decision curve is drawn. State the risk at which someone would act, with --decision-threshold."
        return Finding(status="note", summary=summary, basis="measured", chart=chart)

    def benefit(fold: Fold, calls: Array | None = None) -> Array:
        own = fold.predictions.of_kind("probabilities") >= threshold if calls is None else calls[fold.rows]
        return own * _worth(run.truth[fold.rows], threshold)

    def lead(calls: Array, fold: Fold) -> Array:
        return np.asarray(benefit(fold) - benefit(fold, calls))

    own = mean_over_rows(refits, run, benefit)
    leads = {name: mean_over_rows(refits, run, partial(lead, calls)) for name, calls in rivals.items()}
    behind = [name for name, each in leads.items() if each.interval.high < 0]
    unsure = [name for name, each in leads.items() if each.interval.low <= 0]
    status: Status = "pass"
    relation = f"does better than {listed(leads)}"
    if behind:
        status, relation = "warn", f"does worse than {listed(behind)}"
    elif unsure:
        status, relation = "note", f"is not shown to do better than {listed(unsure)}"
    figures = {"net_benefit": own.value, "net_benefit_low": own.interval.low, "net_benefit_high": own.interval.high}
    spelled = listed(f"{with_range(each.value, *each.interval)} over {name}" for name, each in leads.items())
    keys = {_ALL: "treat_all", _RULE: "rule"}
    return Finding(
        status=status,
        summary=f"At a threshold of {threshold:g}, acting on the model {relation}. Its net benefit is "
        f"{with_range(own.value, *own.interval)} events found for each case, after allowing for false alarms.",
        figures=figures | {key: own.value - leads[name].value for name, key in keys.items() if name in leads},
        basis="measured",
        working=[f"Its lead is {spelled}."],
        remedy=f"Do not act on the model at a threshold of {threshold:g}: {behind[0]} does better." if behind else "",
        chart=chart,
        is_urgent=status == "note" and min(each.value for each in leads.values()) <= 0,
    )


def _worth(truth: Array, threshold: float) -> Array:
    """Return what treating each row is worth: one for an event, and less the threshold's odds for any other."""
    return np.where(truth, 1, -threshold / (1 - threshold))


def _chart(run: FoldPredictions, rivals: dict[str, Array], stated: float | None) -> Curve:
    truth, weights = run.truth[run.rows], None if run.weights is None else run.weights[run.rows]
    share, risks = float(np.average(truth, weights=weights)), run.pooled_predictions.of_kind("probabilities")
    highest = min(0.95, max(_REACH * share, 1.5 * (stated or 0)))
    thresholds = np.linspace(highest / _POINTS, highest, _POINTS).round(5).tolist()

    def benefit(calls: Array, threshold: float) -> float:
        return round(float(np.average(calls * _worth(truth, threshold), weights=weights)), 5)

    series = [Series(thresholds, [benefit(risks >= each, each) for each in thresholds], label="the model")]
    for colour, (name, calls) in zip((1, -1, 2), rivals.items(), strict=False):
        values = [benefit(calls[run.rows], each) for each in thresholds]
        series.append(
            Series(thresholds, values, label=name, style="line" if name == _NONE else "dashed", colour=colour)
        )
    lowest = -0.15 * share
    if stated is not None:
        series.append(Series([stated], [benefit(risks >= stated, stated)], style="points"))
        lowest = min(lowest, 1.2 * series[-1].y[0])
    caption = "The decision curve. At each threshold, the highest line is the best course."
    return Curve(caption, "Risk at which one would act", "Net benefit", series, y_range=(lowest, 1.1 * share))
