"""The reasoning that `groups` and `time-order` share: were rows that are tied together split apart?"""

from dataclasses import dataclass, replace

from auditor.checks.leakage.flaw import Flaw
from auditor.evidence.crossings import crossing_rows
from auditor.evidence.flaws import as_saved, explains_claim, price, with_flaw
from auditor.evidence.lab import Lab
from auditor.evidence.plausibility import plausibility, protocol_draws, resolution
from auditor.inputs.structure import Tie
from auditor.record import Finding
from auditor.wording import listed, number

_TIMES_LIKELIER = 10


@dataclass(frozen=True)
class TieWords:
    tie: Tie
    flaw: Flaw
    option: str
    noun: str
    crossing: str  # what is wrong with a test row, given the column's name
    shuffling: str  # what is wrong with the folds


def undeclared(words: TieWords, lookalikes: list[str]) -> Finding:
    if not lookalikes:
        summary = f"No column was named with {words.option}, and none looks like {words.noun}."
        return Finding(status="skipped", summary=summary)
    return Finding(
        status="note",
        summary=f"{listed(lookalikes, most=3)} may be {words.noun}, but the audit took the rows as independent.",
        basis="measured",
        remedy=f"If {lookalikes[0]} is {words.noun}, audit again and name it with {words.option}.",
    )


def declared(lab: Lab, words: TieWords, column: str) -> Finding:
    case, tie, flaw = lab.case, words.tie, words.flaw
    shuffling = words.shuffling.replace("{}", column)
    if case.split is not None:
        crossing = words.crossing.replace("{}", column)
        if not (rows := crossing_rows(case, tie)):
            return Finding(status="pass", summary=f"No test rows {crossing}.", basis="measured")
        summary = f"{rows:,} of the {len(case.split.test):,} test rows {crossing}."
    elif tie in as_saved(lab).ignores:
        summary = f"The claimed folds {shuffling}."
    else:
        # With both groups and time at fault, neither alone gives the claim, so each is tried with the other ignored.
        for others in dict.fromkeys([as_saved(lab).ignores, case.structure.ties - {tie}]):
            if status := explains_claim(lab, tie, replace(as_saved(lab), ignores=others)):
                return flaw.finding(
                    lab, status, f"The claim comes out only with folds that {shuffling}.", price(lab, tie)
                )
        return _unshown(lab, words, shuffling)
    if not case.model.can_refit:
        return flaw.finding(lab, "warn", summary, None)
    cost = price(lab, tie)
    return flaw.finding(lab, "fail" if cost.is_clear else "warn", summary, cost)


def _unshown(lab: Lab, words: TieWords, shuffling: str) -> Finding:
    claim, honest = lab.case.claim, plausibility(lab, as_saved(lab))
    if honest.judgement != "plausible":
        return Finding(status="note", summary=f"Folds that {shuffling} would not explain the claim.", basis="measured")
    if honest.draws is not None:
        cost = price(lab, words.tie)
        if cost.is_material and abs(claim.value - cost.flawed) < abs(claim.value - cost.repaired):
            summary = f"The claim could be luck, but is nearer to what folds that {shuffling} give."
            flawed_draws = protocol_draws(lab, with_flaw(lab, as_saved(lab), words.tie))
            window = claim.value - resolution(lab.case), claim.value + resolution(lab.case)
            is_likely = flawed_draws.chance_between(*window) > _TIMES_LIKELIER * honest.draws.chance_between(*window)
            return words.flaw.finding(lab, "warn" if is_likely else "note", summary, cost)
    summary = f"The claim is within reach {words.flaw.repaired} ({number(honest.expected)})."
    return Finding(status="pass", summary=summary, basis="measured")
