"""From findings to a verdict, and to the few sentences that a reader acts on."""

from msgspec.structs import replace

from auditor.policy import Policy
from auditor.record import ClaimRecord, Estimate, Finding, Verdict
from auditor.wording import listed, with_range

_MOST_STEPS = 4
_ASKED_FOR = ("rule", "versus", "holdout")
# A named cause says more than the symptom that the number does not come out.
_SYMPTOMS = ("reproduction", "interval")


def under_policy(finding: Finding, policy: Policy, model: str) -> Finding:
    """Say what the policy makes of a finding. A check that broke can be neither let through nor waived."""
    is_unmet = finding.required and (finding.status == "skipped" or (finding.by_policy and finding.status == "warn"))
    raised = policy.escalate.get(finding.check, finding.status)
    if finding.status in ("note", "warn") and raised != finding.status:
        said = f"The policy raises this {'note' if finding.status == 'note' else 'warning'}."
        remedy = finding.remedy or f"Resolve the finding of {finding.check}, or ask the policy's owner for a waiver."
        finding = replace(finding, status=raised, by_policy=True, working=[*finding.working, said], remedy=remedy)
    if finding.crashed:
        return replace(finding, blocks=True)
    if not is_unmet and finding.status not in policy.blocking:
        return finding
    if waiver := policy.waiver_for(finding.check, model):
        return replace(finding, waiver=waiver)
    if lapsed := policy.waiver_for(finding.check, model, expired=True):
        finding = replace(finding, summary=f"{finding.summary} Its waiver expired on {lapsed.expires}.")
    return replace(finding, blocks=True)


def decide(findings: list[Finding], estimate: Estimate | None) -> Verdict:
    obstacles = {finding.status for finding in findings if finding.blocks}
    return "fail" if "fail" in obstacles else "inconclusive" if obstacles or estimate is None else "pass"


def by_importance(findings: list[Finding]) -> list[Finding]:
    """Return what stands in the way of a pass: flaws, then checks that broke, then thin evidence."""

    def rank(finding: Finding) -> tuple[int, int]:
        severity = 0 if finding.status == "fail" else 1 if finding.crashed else 2 if finding.status == "warn" else 3
        is_cause = "inflation" in finding.figures or bool(finding.locations) or finding.check in _ASKED_FOR
        return (
            severity,
            0 if is_cause else 1 if finding.check in _SYMPTOMS else 2 if finding.check == "test-size" else 3,
        )

    return sorted((finding for finding in findings if finding.blocks), key=rank)


def headline(claim: ClaimRecord, estimate: Estimate | None) -> str:
    claimed = f"Claimed {claim.label} {claim.text}."
    if estimate is None:
        return f"{claimed} No honest estimate could be made."
    return f"{claimed} {estimate.lead} it is {with_range(estimate.value, estimate.low, estimate.high)}."


def reason(findings: list[Finding], estimate: Estimate | None) -> str:
    obstacles = by_importance(findings)
    if not obstacles and estimate is None:
        return "The model could not be refitted."
    if not obstacles:
        excused = {
            "waives": [each.check for each in findings if each.waiver],
            "lets warnings through for": [each.check for each in findings if each.status == "warn" and not each.waiver],
        }
        if any(excused.values()):
            leave = ", and ".join(f"{verb} {listed(checks)}" for verb, checks in excused.items() if checks)
            return f"It passes only because the policy {leave}."
        return "Every required check ran, and none found a flaw or too little data."
    if obstacles[0].status == "skipped" and not obstacles[0].crashed:
        return f"Required checks were not run: {listed(each.check for each in obstacles)}. {obstacles[0].summary}"
    return obstacles[0].summary


def next_steps(findings: list[Finding], claim: ClaimRecord, estimate: Estimate | None) -> list[str]:
    steps = [finding.remedy for finding in by_importance(findings)]
    if estimate is not None:
        honest = f"{claim.label} {with_range(estimate.value, estimate.low, estimate.high)}"
        if any(finding.status == "fail" and not finding.by_policy for finding in findings):
            steps.insert(0, f"Withdraw the claim of {claim.text}. The figure that can be quoted is {honest}.")
        else:
            steps.append(f"Quote the score with its interval: {honest}.")
    steps += [finding.remedy for finding in findings if finding.status in ("warn", "note") and not finding.waiver]
    return list(dict.fromkeys(filter(None, steps)))[:_MOST_STEPS]
