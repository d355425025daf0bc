"""How the leakage checks word and price a flaw."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from auditor.evaluation.repairs import honest_variant, price
from auditor.evidence.inflation import Price
from auditor.evidence.lab import Lab, no_recipe
from auditor.evidence.plausibility import plausibility
from auditor.evidence.script.facts import TracedLeak
from auditor.evidence.source import read_from_script, script_mismatch
from auditor.evidence.withholding import is_undone
from auditor.leakage.base import Advice, Leak
from auditor.leakage.tuning import TUNING
from auditor.reconstruction.detection import Clear, Found
from auditor.record import Basis, Finding, Status
from auditor.wording import number, rounded

_ASK_FOR_SCRIPT = "Ask for the training script (--source): work done by hand outside a model leaves no mark on it."


def price_working(lab: Lab, cost: Price, flawed: str, repaired: str) -> str:
    ends = f" ({number(cost.inflation - cost.reach)} to {number(cost.inflation + cost.reach)})"
    return (
        f"The {lab.case.metric.label} is {number(cost.flawed)} {flawed} and {number(cost.repaired)} "
        f"{repaired}. The inflation is {number(cost.inflation)}{ends if np.isfinite(cost.reach) else ''}."
    )


def price_sentence(lab: Lab, cost: Price) -> str:
    if cost.inflation < 0.0005 * lab.case.claim.scale:
        return "Undoing this does not worsen the score."
    return (
        f"This flatters the {lab.case.metric.label} by about "
        f"{rounded(cost.inflation, 2 if cost.inflation >= 0.1 else 1)}."
    )


def not_ruled_out(summary: str, basis: Basis = "read from the model", cost: Price | None = None) -> Finding:
    """Return the note for a flaw that was not seen, but could have left no mark. Only a script can clear it."""
    return Finding(
        status="note", summary=summary, basis=basis, not_ruled_out=True, figures=cost.figures() if cost else {}
    )


@dataclass(frozen=True)
class Flaw:
    """Writes a leak's findings. `own_advice` replaces the leak's, for a form of it that has words of its own."""

    leak: Leak
    own_advice: Advice | None = None

    @property
    def advice(self) -> Advice:
        return self.own_advice or self.leak.advice

    def finding(
        self, lab: Lab, status: Status, summary: str, cost: Price | None, evidence: Sequence[str] = ()
    ) -> Finding:
        return Finding(
            status=status,
            summary=f"{summary} {price_sentence(lab, cost)}" if cost else summary,
            figures=cost.figures() if cost else {},
            basis="measured",
            working=[
                *evidence,
                *([price_working(lab, cost, self.advice.flawed, self.advice.repaired)] if cost else []),
            ],
            remedy=self.advice.remedy if status != "note" else "",
            snippet=self.advice.snippet,
        )

    def with_script(self, lab: Lab, from_model: Callable[[], Finding]) -> Finding:
        """Add what the training script shows to what the model and the data show."""
        finding = from_model() if lab.case.can_refit else Finding(status="skipped", summary=no_recipe(lab.case))
        reading = read_from_script(lab, self.leak.check)
        if isinstance(reading, Found):
            return self._with_leaks(lab, finding, reading.evidence)
        if not finding.not_ruled_out:
            return finding
        if isinstance(reading, Clear):
            return Finding(
                status="pass", summary="Neither the script nor the model shows it.", basis="read from the script"
            )
        if lab.case.script is None:
            return replace(finding, remedy=_ASK_FOR_SCRIPT)
        remedy = f"Check the script by eye, since the audit cannot vouch for it. {reading.reason}"
        return replace(finding, working=[*finding.working, reading.reason], remedy=remedy, basis="read from the script")

    def _with_leaks(self, lab: Lab, finding: Finding, leaks: list[TracedLeak]) -> Finding:
        leaks = sorted(leaks, key=lambda leak: not leak.uses_outcome)
        # A leak that the audit cannot undo has no price, whatever a refit seems to say.
        can_measure = lab.case.can_refit and all(is_undone(lab, self.leak, leak) for leak in leaks)
        cost = price(lab, self.leak) if can_measure and leaks[0].way != "best split" else None
        status = _status_of(lab, self.leak, leaks[0], cost)
        if finding.status in ("warn", "fail"):
            is_confirmed = leaks[0].uses_outcome and not script_mismatch(lab)
            finding = replace(finding, status="fail" if is_confirmed else finding.status)
            working = [*finding.working, *(leak.summary for leak in leaks)]
        else:
            finding = replace(self.finding(lab, status, leaks[0].summary, cost), basis="read from the script")
            working = [*(leak.summary for leak in leaks[1:]), *finding.working]
        return replace(
            finding,
            working=[*working, *filter(None, [script_mismatch(lab)])],
            locations=list(dict.fromkeys(location for leak in leaks for location in leak.locations)),
            remedy=leaks[0].remedy,
            snippet=leaks[0].snippet,
        )


def _status_of(lab: Lab, kind: Leak, leak: TracedLeak, cost: Price | None) -> Status:
    """Return the status of a leak that only the script shows."""
    if not leak.uses_outcome:
        return "warn" if cost is not None and cost.is_clear else "note"
    if script_mismatch(lab) or not lab.case.can_refit:
        return "warn"
    if cost is not None:
        return "fail" if cost.is_material else "warn"
    if kind is not TUNING and leak.way != "thinning" and not is_undone(lab, kind, leak):
        return "fail"  # the scored outcomes are in the table itself, and may be the whole of the score
    # Choosing among a few fits often costs nothing, so it fails only a claim that is beyond even the winner.
    return "warn" if plausibility(lab, honest_variant(lab)).draws is None else "fail"


def worst(findings: Iterable[Finding]) -> Finding:
    return min(findings, key=lambda finding: ["fail", "warn", "note", "pass"].index(finding.status))
