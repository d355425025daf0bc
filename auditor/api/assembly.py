"""Putting an audit's results together as its record."""

from math import isfinite
from typing import Any

import msgspec

from auditor import verdict
from auditor.api.origins import command_line, subject_of, versions_for
from auditor.errors import RefitError
from auditor.evidence.estimate import basis, estimate, no_skill_score
from auditor.evidence.flaws import staircase
from auditor.evidence.lab import Lab
from auditor.inputs.claim import Claim
from auditor.inputs.options import DOCS, Options
from auditor.record import ClaimRecord, Estimate, Finding, IntervalChart, Point
from auditor.report.result import Audit
from auditor.wording import capital


def assemble(lab: Lab, findings: list[Finding], claims: list[Claim]) -> Audit:
    """`claims` are all that were audited together, which the command must repeat."""
    case, notices = lab.case, list(lab.case.notices)
    findings = [verdict.under_policy(finding, lab.policy, case.model.name) for finding in findings]
    spelled = [f"{each.metric.name}={each.text}" for each in claims]
    try:
        honest = estimate(lab)
    except RefitError as error:
        honest = None
        notices.append(f"No honest estimate was made. {error}")
    claim = ClaimRecord(case.metric.name, case.claim.value, case.claim.text, case.metric.label, case.design.describe())
    return Audit(
        verdict=verdict.decide(findings, honest),
        headline=verdict.headline(claim, honest),
        reason=verdict.reason(findings, honest),
        claim=claim,
        estimate=honest,
        findings=findings,
        attention=[finding.check for finding in verdict.by_importance(findings)],
        next_steps=verdict.next_steps(findings, claim, honest),
        overview=_overview(lab, findings, honest),
        subject=subject_of(case),
        notices=notices,
        inputs=list(case.inputs),
        versions=versions_for(case),
        seed=case.options.seed,
        policy=msgspec.json.decode(msgspec.json.encode(lab.policy)),
        command=command_line("audit", _chosen(case.options) | {"claim": spelled, "disagreements": None}, DOCS),
    )


def _overview(lab: Lab, findings: list[Finding], honest: Estimate | None) -> IntervalChart:
    case, metric = lab.case, lab.case.metric
    points, label = [Point("Claimed", case.claim.value, tone="claim", text=case.claim.text)], "Honest estimate"
    baseline, _ = no_skill_score(lab, metric, slice(None) if honest is None else basis(lab).run.rows)
    steps: list[tuple[str, float]] = []
    if honest is not None:
        if not basis(lab).on_test_rows:
            priced = {
                each.check for each in findings if each.status in ("fail", "warn") and "inflation" in each.figures
            }
            steps = staircase(lab, priced)
        points += [Point(name, score) for name, score in steps[:-1]]
        points.append(Point(steps[-1][0] if steps else label, honest.value, honest.low, honest.high, "honest"))
    return IntervalChart(
        caption=f"{capital(metric.label)} is {metric.meaning}. The bar is the "
        f"{lab.policy.confidence:.0%} confidence interval: "
        "the range in which the true score plausibly lies. No skill is the score of giving every row the same answer.",
        axis=capital(metric.label),
        points=points,
        reference=Point("No skill", baseline) if isfinite(baseline) else None,
        stepped=bool(steps),
    )


def _chosen(options: Options) -> dict[str, Any]:
    """Return the options that differ from their defaults."""
    pairs = ((field.name, getattr(options, field.name), field.default) for field in msgspec.structs.fields(options))
    return {name: value for name, value, usual in pairs if value is not usual and (usual is None or value != usual)}
