"""The reasoning that `groups` and `time-order` share: were rows that are tied together split apart?"""

from dataclasses import dataclass, replace

from msgspec import structs

from auditor.checks.leakage.flaw import Flaw
from auditor.evaluation.repairs import explains_claim, price
from auditor.evidence.as_saved import as_saved
from auditor.evidence.lab import Lab
from auditor.evidence.plausibility import plausibility, protocol_draws, resolution
from auditor.evidence.suspects import MAX_TRIED
from auditor.inputs.structure import Suspect, Tie
from auditor.leakage.dependence import crossing_rows
from auditor.policy import Policy
from auditor.record import Finding
from auditor.wording import capital, number

_TIMES_LIKELIER = 10


@dataclass(frozen=True)
class TieWords:
    tie: Tie
    flaw: Flaw
    option: str
    noun: str
    crossing: str  # what is wrong with a test row, given the column's name
    shuffling: str  # what is wrong with the folds


def as_required(finding: Finding, words: TieWords, policy: Policy, doubt: str | None) -> Finding:
    """Return the finding as unmet, if the policy requires the check and there is `doubt` about the column."""
    if doubt is None or words.tie not in policy.required or finding.status in ("fail", "skipped"):
        return finding
    key = words.option.removeprefix("--")
    return structs.replace(
        finding,
        status="warn",
        by_policy=True,
        summary=f"The policy requires this check, but {doubt}. {finding.summary}",
        remedy=f"Name the column that is {words.noun}: as {key} in the claim, or to settle it, in the policy.",
    )


def undeclared(lab: Lab, words: TieWords) -> Finding:
    """Report on the columns that look like a group or a time, each of which was tried as one."""
    suspects = [each for each in lab.case.suspects if each.tie == words.tie]
    if not suspects:
        summary = f"No column was named with {words.option}, and none looks like {words.noun}."
        return Finding(status="skipped", summary=summary)
    if collapsed := [each for each in suspects if each.has_collapsed]:
        return _collapse(lab, words, min(collapsed, key=lambda each: each.kept_apart))
    sentences = [_what_it_showed(each, words) for each in suspects[: MAX_TRIED + 1]]
    if words.tie in lab.case.structure.suspected:
        sentences.append("Its rows share their outcome, so the interval counts subjects and not rows.")
    return Finding(
        status="note",
        summary=" ".join(sentences),
        basis="measured",
        not_ruled_out=any(each.why_not_tried for each in suspects),
        remedy=f"If {suspects[0].column} is {words.noun}, audit again and name it with {words.option}.",
    )


def _named(suspect: Suspect) -> str:
    """A column keeps its own spelling, even at the start of a sentence."""
    return capital(suspect.column) if suspect.column.startswith("the prefix") else suspect.column


def _what_it_showed(suspect: Suspect, words: TieWords) -> str:
    opening = f"{_named(suspect)} may be {words.noun}"
    if suspect.why_not_tried:
        return f"{opening}, but was not tried as one: {suspect.why_not_tried}."
    if suspect.is_respected:
        return f"{opening}, and the test rows keep to it."
    return f"{opening}. Tried as one, it does not clearly lower the score."


def _collapse(lab: Lab, words: TieWords, suspect: Suspect) -> Finding:
    case, skill = lab.case, lab.case.outcome.task.skill.label
    opening = f"The score falls when {suspect.column} is taken as {words.noun}"
    remedy = (
        f"If {suspect.column} is {words.noun}: "
        f"{words.flaw.advice.remedy[0].lower()}{words.flaw.advice.remedy[1:]} If not, "
        "waive this check."
    )
    cost = price(lab, words.flaw.leak) if words.tie in case.structure.suspected else None
    if cost is None:
        summary = f"{opening}: the {skill} goes from {number(suspect.mixed, 2)} to {number(suspect.kept_apart, 2)}."
        return Finding(
            status="warn", summary=summary, basis="measured", remedy=remedy, snippet=words.flaw.advice.snippet
        )
    material = lab.policy.scaled(lab.policy.material_gap, cost.repaired, relative=case.metric.is_relative)
    if case.claim.excess_over(cost.repaired) <= material or not cost.is_material:
        summary = (
            f"{_named(suspect)} may be {words.noun}. The honest estimate takes it as one, which costs the claim little."
        )
        return words.flaw.finding(lab, "note", summary, None)
    return structs.replace(words.flaw.finding(lab, "warn", f"{opening}.", cost), remedy=remedy)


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
            if status := explains_claim(lab, flaw.leak, replace(as_saved(lab), ignores=others)):
                return flaw.finding(
                    lab, status, f"The claim comes out only with folds that {shuffling}.", price(lab, flaw.leak)
                )
        return _unshown(lab, words, shuffling)
    cost = price(lab, flaw.leak)
    return flaw.finding(lab, "fail" if cost is not None and cost.is_clear else "warn", summary, cost)


def _unshown(lab: Lab, words: TieWords, shuffling: str) -> Finding:
    claim, honest = lab.case.claim, plausibility(lab, as_saved(lab))
    if honest.judgement != "plausible":
        return Finding(status="note", summary=f"Folds that {shuffling} would not explain the claim.", basis="measured")
    if honest.draws is not None:
        cost = price(lab, words.flaw.leak)
        if cost is not None and cost.is_material and abs(claim.value - cost.flawed) < abs(claim.value - cost.repaired):
            summary = f"The claim could be luck, but is nearer to what folds that {shuffling} give."
            flawed_draws = protocol_draws(lab, words.flaw.leak.reintroduce(lab, as_saved(lab)))
            window = claim.value - resolution(lab.case), claim.value + resolution(lab.case)
            is_likely = flawed_draws.chance_between(*window) > _TIMES_LIKELIER * honest.draws.chance_between(*window)
            return words.flaw.finding(lab, "warn" if is_likely else "note", summary, cost)
    summary = f"The claim is within reach {words.flaw.advice.repaired}."
    return Finding(status="pass", summary=summary, basis="measured")
