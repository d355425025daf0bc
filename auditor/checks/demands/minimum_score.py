from auditor.checks.leakage.flaw import worst
from auditor.evidence.estimate import basis, measure
from auditor.evidence.lab import Lab
from auditor.inputs.case import Case
from auditor.inputs.scorers import metrics_by_task
from auditor.policy import Policy
from auditor.record import Finding, Status
from auditor.stats.metrics import Metric
from auditor.wording import listed, number


def check(case: Case, lab: Lab, policy: Policy) -> Finding:
    """Does the score clear the policy's minimum?

    What it checks:
        The lower end of the honest interval must reach the policy's minimum-score; for an error, the upper end
        must not exceed it. The policy's own metric is measured, whichever one was claimed. It warns if the
        interval holds the minimum, and fails if all of it falls short.
    Why it matters:
        A claim can be honest and the model still too weak to use. A score just above the bar may be there by luck,
        so the whole interval has to clear it.
    How to fix it:
        Improve the model, or narrow the interval with more rows.
    What it cannot see:
        Whether the bar suits the decision. The claim's event label, threshold and weights apply here too.
    References:
        Riley and others (2021), Minimum sample size for external validation of a clinical prediction model
        with a binary outcome.
    """
    bars = [
        (metric, abs(bar) if metric.is_error else bar)
        for name, bar in policy.minimum_score.items()
        if (metric := metrics_by_task(name).get(case.outcome.task))
    ]
    if not bars:
        summary = f"The policy sets no minimum for this kind of model, only for {listed(policy.minimum_score)}."
        return Finding(status="skipped", summary=summary, remedy="Add a minimum that suits this model to the policy.")
    findings = [_against(lab, metric, bar) for metric, bar in bars]
    decisive = worst(findings)
    return Finding(
        status=decisive.status,
        summary=" ".join(each.summary for each in findings if each.status == decisive.status),
        figures={name: value for each in findings for name, value in each.figures.items()},
        basis="measured",
        working=[each.summary for each in findings if each.status != decisive.status],
        remedy=decisive.remedy,
    )


def _against(lab: Lab, metric: Metric, bar: float) -> Finding:
    limit = f"the policy's {'maximum' if metric.is_error else 'minimum'} of {bar:g}"
    if not basis(lab).run.supports(metric):
        summary = f"The model's predictions give no {metric.label} to hold against {limit}."
        return Finding(status="warn", summary=summary, remedy=f"Give a model that has a {metric.label}.")
    measured = measure(lab, metric)
    low, high = measured.interval
    poorest, best = sorted([metric.sign * low, metric.sign * high])
    status: Status = "pass" if poorest >= metric.sign * bar else "fail" if best < metric.sign * bar else "warn"
    relation, remedy = {
        "pass": ("meets", ""),
        "warn": ("is not shown to meet", f"Improve the model or add rows, until the whole interval meets {limit}."),
        "fail": ("does not meet", f"Improve the model until its {metric.label} meets {limit}."),
    }[status]
    figures = {"": measured.value, "_low": low, "_high": high, "_required": bar}
    return Finding(
        status=status,
        summary=f"The {metric.label}, {number(measured.value)} ({number(low)} to {number(high)}), {relation} {limit}.",
        figures={metric.name + part: value for part, value in figures.items()},
        remedy=remedy,
    )
