"""How the leakage checks word and price a flaw."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from auditor.evidence.flaws import Price, honest_variant, price, with_flaw
from auditor.evidence.lab import Lab, no_recipe
from auditor.evidence.script.findings import leak_status
from auditor.evidence.source import script_facts, script_leaks
from auditor.inputs.design import Holdout
from auditor.record import Finding, Status
from auditor.wording import number, rounded


def price_working(lab: Lab, cost: Price, flawed: str, repaired: str) -> str:
    ends = f" ({number(cost.inflation - cost.reach)} to {number(cost.inflation + cost.reach)})"
    return (
        f"Run both ways, the {lab.case.metric.label} is {number(cost.flawed)} {flawed} and {number(cost.repaired)} "
        f"{repaired}. The inflation is {number(cost.inflation)}{ends if np.isfinite(cost.reach) else ''}."
    )


def price_sentence(lab: Lab, cost: Price) -> str:
    if cost.inflation < 0.0005 * lab.case.claim.scale:
        return "Run both ways, this did not flatter the score."
    return (
        f"This flatters the {lab.case.metric.label} by about "
        f"{rounded(cost.inflation, 2 if cost.inflation >= 0.1 else 1)}."
    )


ASK_FOR_SCRIPT = "Ask for the training script (--source): work done by hand outside a model leaves no mark on it."


@dataclass(frozen=True)
class Flaw:
    """The words that a check uses of its flaw, whichever way it was found."""

    check: str
    flawed: str
    repaired: str
    remedy: str
    snippet: str = ""

    def finding(
        self, lab: Lab, status: Status, summary: str, cost: Price | None, evidence: Sequence[str] = ()
    ) -> Finding:
        return Finding(
            status=status,
            summary=f"{summary} {price_sentence(lab, cost)}" if cost else summary,
            figures=cost.figures() if cost else {},
            basis="measured",
            working=[*evidence, *([price_working(lab, cost, self.flawed, self.repaired)] if cost else [])],
            remedy=self.remedy if status != "note" else "",
            snippet=self.snippet,
        )

    def with_script(self, lab: Lab, from_model: Callable[[], Finding], measure: Callable[[], Price | None]) -> Finding:
        """Add what the training script shows to what the model and the data show."""
        can_refit = lab.case.model.can_refit
        finding = from_model() if can_refit else Finding(status="skipped", summary=no_recipe(lab.case))
        facts, leaks = script_facts(lab), script_leaks(lab, self.check)
        if facts is None:
            return finding
        if not leaks:
            # A script's inflated validation score is no leak if a clean test follows, but it may be what was claimed.
            speaks_for_claim = isinstance(lab.case.design, Holdout) or not facts.scores_a_holdout
            if facts.is_understood and speaks_for_claim and finding.remedy == ASK_FOR_SCRIPT:
                return Finding(
                    status="pass", summary="Neither the script nor the model shows it.", basis="read from the script"
                )
            unread = [] if facts.is_understood else facts.unread or ["No evaluation was found in the script."]
            return replace(finding, working=[*finding.working, *unread])
        is_grave = any(leak_status(leak) == "fail" for leak in leaks)
        if finding.status in ("warn", "fail"):
            finding = replace(finding, status="fail" if is_grave else finding.status)
            working = [*finding.working, *(leak.summary for leak in leaks)]
        else:
            # The script may score several models, so it fails this one only where the flaw is seen to matter.
            cost = measure() if can_refit else None
            status: Status = "fail" if is_grave and cost is not None and cost.is_material else "warn"
            finding = replace(self.finding(lab, status, leaks[0].summary, cost), basis="read from the script")
            working = [*(leak.summary for leak in leaks[1:]), *finding.working]
        locations = list(dict.fromkeys(location for leak in leaks for location in leak.locations))
        return replace(finding, working=working, locations=locations, remedy=leaks[0].remedy, snippet=leaks[0].snippet)


def price_if_rerunnable(lab: Lab, check: str) -> Price | None:
    variant = honest_variant(lab)
    return price(lab, check) if with_flaw(lab, variant, check) != variant else None


def worst(findings: Iterable[Finding]) -> Finding:
    return min(findings, key=lambda finding: ["fail", "warn", "note", "pass"].index(finding.status))
