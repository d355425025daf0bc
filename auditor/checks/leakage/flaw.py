"""How the leakage checks word and price a flaw."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from auditor.checks.watched import leak_finding
from auditor.detection import Clear, Found
from auditor.evaluation.repairs import honest_experiment, measure_inflation
from auditor.evaluation.withholding import is_undone
from auditor.inputs.traced_leak import TracedLeak
from auditor.inputs.watched import Watched
from auditor.leakage.base import Advice, Leak
from auditor.leakage.inflation import Inflation
from auditor.leakage.tuning import TUNING
from auditor.lineage.source import read_from_script, script_leaks, script_mismatch
from auditor.reconstruction.plausibility import plausibility
from auditor.record import Basis, Finding, Status
from auditor.refit.cache import RefitCache, no_recipe
from auditor.wording import number, rounded

_ASK_FOR_SCRIPT = "Ask for the training script (--source): work done by hand outside a model leaves no mark on it."


def inflation_working(refits: RefitCache, inflation: Inflation, flawed: str, repaired: str) -> str:
    ends = f" ({number(inflation.amount - inflation.half_width)} to {number(inflation.amount + inflation.half_width)})"
    return (
        f"The {refits.case.metric.label} is {number(inflation.flawed)} {flawed} and {number(inflation.repaired)} "
        f"{repaired}. The inflation is {number(inflation.amount)}{ends if np.isfinite(inflation.half_width) else ''}."
    )


def inflation_sentence(refits: RefitCache, inflation: Inflation) -> str:
    if inflation.amount < 0.0005 * refits.case.claim.scale:
        return "Undoing this does not worsen the score."
    return (
        f"This flatters the {refits.case.metric.label} by about "
        f"{rounded(inflation.amount, 2 if inflation.amount >= 0.1 else 1)}."
    )


def not_ruled_out(summary: str, basis: Basis = "read from the model", inflation: Inflation | None = None) -> Finding:
    """Return the note for a flaw that was not seen, but could have left no mark. Only a script can clear it."""
    return Finding(
        status="note",
        summary=summary,
        basis=basis,
        not_ruled_out=True,
        figures=inflation.figures() if inflation else {},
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
        self,
        refits: RefitCache,
        status: Status,
        summary: str,
        inflation: Inflation | None,
        evidence: Sequence[str] = (),
    ) -> Finding:
        return Finding(
            status=status,
            summary=f"{summary} {inflation_sentence(refits, inflation)}" if inflation else summary,
            figures=inflation.figures() if inflation else {},
            basis="measured",
            working=[
                *evidence,
                *(
                    [inflation_working(refits, inflation, self.advice.flawed, self.advice.repaired)]
                    if inflation
                    else []
                ),
            ],
            remedy=self.advice.remedy if status != "note" else "",
            snippet=self.advice.snippet,
        )

    def with_script(
        self,
        refits: RefitCache,
        from_model: Callable[[], Finding],
        from_table: Callable[[], Finding | None] = lambda: None,
    ) -> Finding:
        """Add what the training script shows to what the model and the data show.

        A run shows more than the model can, but only `from_table` sees what was done before the table was saved.
        """
        if (watched := refits.case.watched) is not None and watched.is_conclusive:
            return self._from_run(refits, watched, from_table() if refits.case.can_refit else None)
        if refits.case.can_refit:
            finding = from_model()
        else:
            finding = Finding(status="skipped", summary=no_recipe(refits.case))
        reading = read_from_script(refits, self.leak.check)
        if isinstance(reading, Found):
            return self._with_leaks(refits, finding, reading.evidence)
        if not finding.not_ruled_out:
            return finding
        if isinstance(reading, Clear):
            return Finding(
                status="pass", summary="Neither the script nor the model shows it.", basis="read from the script"
            )
        if refits.case.script is None:
            return replace(finding, remedy=_ASK_FOR_SCRIPT)
        remedy = f"Check the script by eye, since the audit cannot vouch for it. {reading.reason}"
        return replace(finding, working=[*finding.working, reading.reason], remedy=remedy, basis="read from the script")

    def _from_run(self, refits: RefitCache, watched: Watched, in_table: Finding | None) -> Finding:
        if leaks := script_leaks(refits, self.leak.check):
            finding = leak_finding(refits, watched, leaks)
            if any(leak.uses_outcome for leak in leaks):
                return finding
        elif isinstance(watched.blinding, Clear):
            finding = Finding(status="pass", summary="The watched run rules it out.", basis="measured")
        else:
            finding = not_ruled_out("The run shows another leak, which could hide this one.", "measured")
        return worst(filter(None, [in_table, finding]))

    def _with_leaks(self, refits: RefitCache, finding: Finding, leaks: list[TracedLeak]) -> Finding:
        leaks = sorted(leaks, key=lambda leak: not leak.uses_outcome)
        # A leak that the audit cannot undo has no price, whatever a refit seems to say.
        can_measure = refits.case.can_refit and all(is_undone(refits, self.leak, leak) for leak in leaks)
        inflation = None
        if can_measure and leaks[0].way != "best split":
            inflation = measure_inflation(refits, self.leak)
        status = _status_of(refits, self.leak, leaks[0], inflation)
        if finding.status in ("warn", "fail"):
            is_confirmed = leaks[0].uses_outcome and not script_mismatch(refits)
            finding = replace(finding, status="fail" if is_confirmed else finding.status)
            working = [*finding.working, *(leak.summary for leak in leaks)]
        else:
            finding = replace(self.finding(refits, status, leaks[0].summary, inflation), basis="read from the script")
            working = [*(leak.summary for leak in leaks[1:]), *finding.working]
        return replace(
            finding,
            working=[*working, *filter(None, [script_mismatch(refits)])],
            locations=list(dict.fromkeys(location for leak in leaks for location in leak.locations)),
            remedy=leaks[0].remedy,
            snippet=leaks[0].snippet,
        )


def _status_of(refits: RefitCache, kind: Leak, leak: TracedLeak, inflation: Inflation | None) -> Status:
    """Return the status of a leak that only the script shows."""
    if not leak.uses_outcome:
        if inflation is not None and inflation.is_clear:
            return "warn"
        return "note"
    if script_mismatch(refits) or not refits.case.can_refit:
        return "warn"
    if inflation is not None:
        if inflation.is_material:
            return "fail"
        return "warn"
    if kind is not TUNING and leak.way != "thinning" and not is_undone(refits, kind, leak):
        return "fail"  # the scored outcomes are in the table itself, and may be the whole of the score
    # Choosing among a few fits often costs nothing, so it fails only a claim that is beyond even the winner.
    if plausibility(refits, honest_experiment(refits)).draws is None:
        return "warn"
    return "fail"


def worst(findings: Iterable[Finding]) -> Finding:
    return min(findings, key=lambda finding: ["fail", "warn", "note", "pass"].index(finding.status))
