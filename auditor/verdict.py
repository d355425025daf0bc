"""From findings to a verdict, and to the few sentences that a reader acts on."""

from auditor.record import ClaimRecord, Estimate, Finding, Verdict
from auditor.wording import listed, with_range

_MOST_STEPS = 4
_ASKED_FOR = ("rule", "versus", "holdout")
# A named cause says more than the symptom that the number does not come out.
_SYMPTOMS = ("reproduction", "interval")


def blocks_a_pass(finding: Finding) -> bool:
    return finding.status in ("fail", "warn") or (finding.status == "skipped" and (finding.required or finding.crashed))


def decide(findings: list[Finding], estimate: Estimate | None) -> Verdict:
    if any(finding.status == "fail" for finding in findings):
        return "fail"
    return "inconclusive" if estimate is None or any(map(blocks_a_pass, findings)) else "pass"


def by_importance(findings: list[Finding]) -> list[Finding]:
    """Return what stands in the way of a pass: flaws, then checks that broke, then thin evidence."""

    def rank(finding: Finding) -> tuple[int, int]:
        severity = 0 if finding.status == "fail" else 1 if finding.crashed else 2 if finding.status == "warn" else 3
        is_cause = "inflation" in finding.figures or bool(finding.locations) or finding.check in _ASKED_FOR
        return (
            severity,
            0 if is_cause else 1 if finding.check in _SYMPTOMS else 2 if finding.check == "test-size" else 3,
        )

    return sorted(filter(blocks_a_pass, findings), key=rank)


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
        return "Every required check ran, and none found a flaw or too little data."
    if obstacles[0].status == "skipped" and not obstacles[0].crashed:
        return f"Required checks were not run: {listed(each.check for each in obstacles)}. {obstacles[0].summary}"
    return obstacles[0].summary


def next_steps(findings: list[Finding], claim: ClaimRecord, estimate: Estimate | None) -> list[str]:
    steps = [finding.remedy for finding in by_importance(findings)]
    if estimate is not None:
        honest = f"{claim.label} {with_range(estimate.value, estimate.low, estimate.high)}"
        if decide(findings, estimate) == "fail":
            steps.insert(0, f"Withdraw the claim of {claim.text}. The figure that can be quoted is {honest}.")
        else:
            steps.append(f"Quote the score with its interval: {honest}.")
    steps += [finding.remedy for finding in findings if finding.status == "note"]
    return list(dict.fromkeys(filter(None, steps)))[:_MOST_STEPS]
