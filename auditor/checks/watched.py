"""The findings that a watched run settles: its leaks, and whether it gives the claimed number."""

import numpy as np
from msgspec.structs import replace

from auditor.evaluation.estimate import measure
from auditor.evaluation.withholding import why_no_estimate
from auditor.inputs.traced_leak import TracedLeak
from auditor.inputs.watched import Watched
from auditor.leakage.inflation import inflation_of
from auditor.record import Finding, Status
from auditor.refit.cache import RefitCache
from auditor.stats.draws import ScoreDistribution
from auditor.wording import number, rounded

_ASK = (
    "Ask the author for the files and library versions that gave the claim, or quote the score that the script gives."
)


def leak_finding(refits: RefitCache, watched: Watched, leaks: list[TracedLeak]) -> Finding:
    """Return the finding for the leaks of one kind. It fails unless the honest figure shows that they did no harm."""
    first, *others = sorted(leaks, key=lambda leak: not leak.uses_outcome)
    finding = Finding(
        status="note",
        summary=first.summary,
        basis="measured",
        working=[leak.summary for leak in others],
        locations=list(dict.fromkeys(place for leak in (first, *others) for place in leak.locations)),
        remedy=first.remedy,
        snippet=first.snippet,
    )
    if not first.uses_outcome:
        return finding
    if why_no_estimate(refits):
        # A choice of settings often costs nothing, so it is not shown to matter until it is measured.
        return replace(finding, status="warn" if first.check == "tuning" else "fail")
    metric, claim = refits.case.metric, refits.case.claim
    honest = measure(refits, metric)
    inflation = inflation_of(refits, watched.score, honest.value, honest.interval.half_width)
    together = " With the script's other leaks, it" if len(watched.outcome_leaks) > 1 else " It"
    cost = (
        f"{together} flatters the {metric.label} by about "
        f"{rounded(inflation.amount, 2 if inflation.amount >= 0.1 else 1)}."
    )
    is_harmful = inflation.is_material and claim.excess_over(honest.value) > claim.tolerance
    return replace(
        finding,
        status="fail" if is_harmful else "warn",
        summary=first.summary + (cost if inflation.is_material else " Undoing this hardly moves the score."),
        figures=inflation.figures(),
        working=[
            *finding.working,
            f"The script gives {number(watched.score)}, and {number(honest.value)} without its leaks.",
        ],
    )


def reproduction_finding(refits: RefitCache, watched: Watched) -> Finding:
    claim = refits.case.claim
    if leaks := [leak for leak in watched.leaks if leak.check == "reproduction"]:
        return leak_finding(refits, watched, leaks)
    gives = f"The script gives {claim.spell(watched.score, extra=1)}"
    material = refits.policy.scaled(refits.policy.material_gap, watched.score, relative=claim.metric.is_relative)
    status: Status = "pass"
    summary, remedy = f"{gives}, as claimed.", ""
    if watched.other_seeds:
        status, summary = _against_its_spread(refits, ScoreDistribution(watched.other_seeds), gives)
        remedy = "Fix the script's seeds, so that its score can be repeated."
    elif not claim.matches(watched.score):
        excess = claim.excess_over(watched.score) - claim.tolerance
        # Other libraries can change what old code does, and a stored output may be from cells run in another order.
        if excess > material and watched.is_claim_stated and not watched.is_elsewhere:
            status = "fail"
        else:
            status = "warn" if excess > 0 else "note"
        summary, remedy = f"{gives}, not the claimed {claim.text}.", _ASK
        if watched.is_elsewhere:
            summary += " It seems to have been written for other libraries, which --python can supply."
    if status == "pass" and watched.unswapped is not None and not np.isclose(watched.unswapped, watched.score):
        status = "fail" if claim.excess_over(watched.unswapped) - claim.tolerance > material else "note"
        summary = (
            f"{gives}, but it passes the predictions where the truth belongs. The right way round, "
            f"the {claim.metric.label} is {number(watched.unswapped)}."
        )
        remedy = "Give the metric the truth first, and the predictions second."
    if status == "pass" and watched.outcome_leaks:
        status, summary = "note", "The number comes out, but only with the leak left in."
    if watched.stale_outputs and status in ("pass", "note") and not watched.other_seeds:
        status, summary = "note", f"{summary} Other stored outputs of the notebook do not come out."
    return Finding(
        status=status,
        summary=summary,
        figures={"reproduced": watched.score, "gap": claim.excess_over(watched.score)},
        basis="measured",
        working=list(watched.stale_outputs[:8]),
        remedy=remedy,
    )


def _against_its_spread(refits: RefitCache, draws: ScoreDistribution, gives: str) -> tuple[Status, str]:
    claim, policy = refits.case.claim, refits.policy
    spread = (
        f"{gives}. It has no fixed seed, and {len(draws.values)} runs give {number(min(draws.values))} to "
        f"{number(max(draws.values))}."
    )
    material = policy.scaled(policy.material_gap, draws.mean, relative=claim.metric.is_relative)
    z = claim.metric.sign * draws.z(claim.most_modest)
    if z <= policy.warn_sd or claim.excess_over(draws.mean) <= material:
        return "pass", f"{spread} The claimed {claim.text} is no better than its spread allows."
    if z <= policy.fail_sd:
        return "warn", f"{spread} The claimed {claim.text} would take unusual luck."
    return "fail", f"{spread} The claimed {claim.text} is beyond their spread."
