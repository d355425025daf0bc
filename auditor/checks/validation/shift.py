from msgspec.structs import replace

from auditor.checks.validation.levels import chart_of, figures_of, table_of
from auditor.evaluation.estimate import basis
from auditor.evaluation.validation.shift import Difference, differences, has_later_rows
from auditor.evaluation.validation.subgroups import scored_levels, worse_than_the_rest
from auditor.evaluation.withholding import why_no_estimate
from auditor.inputs.case import Case
from auditor.inputs.levels import periods_of
from auditor.policy import Policy
from auditor.record import Finding
from auditor.refit.cache import RefitCache
from auditor.wording import listed, number, rounded

_MATERIAL_PSI = 0.1  # credit scoring's usual line between no shift and some
_MAX_FIGURES = 200


def check(case: Case, refits: RefitCache, policy: Policy) -> Finding:
    """Are the scored rows like the training rows?

    What it checks:
        It compares the rows of --external, or else of a test file, with the training rows: the outcome, and each
        column's distribution and gaps. A difference is noted if chance would give none so large once in a hundred
        audits, and for a column's values if its population stability index (PSI) is 0.1 or more. With --time, it
        gives the score by period, and notes one that is worse than the rest.
    Why it matters:
        A model meets its own kind of rows best. A shift explains a fall in its score, and warns of one to come.
    How to fix it:
        Check that a shifted column is measured in the same way. If the people differ, retrain on rows like them.
    What it cannot see:
        A change in how the outcome depends on the columns, where each column alone looks the same.
    References:
        Yurdakul and Naranjo (2020), Statistical properties of the population stability index.
    """
    parts = [_between_the_sides(case, policy)] if has_later_rows(case) else []
    if case.times is not None and why_no_estimate(refits) is None:
        parts += _by_period(case, refits)
    if not parts:
        return Finding(status="skipped", summary="There are no later rows, or periods, to compare.")
    return replace(
        parts[-1],
        status="note" if any(each.status == "note" for each in parts) else "pass",
        summary=" ".join(each.summary for each in parts),
        figures={name: value for each in parts for name, value in each.figures.items()},
        basis="measured",
    )


def _between_the_sides(case: Case, policy: Policy) -> Finding:
    found = sorted(differences(case), key=lambda each: -each.shift.psi)
    clear = [each for each in found if each.shift.p_value * len(found) < policy.rare_chance]
    shifted = [each for each in clear if each.kind != "values" or each.shift.psi >= _MATERIAL_PSI]
    figures = {f"psi:{each.column}": each.shift.psi for each in found[:_MAX_FIGURES] if each.kind != "gaps"}
    sides = f"The {'test' if case.external is None else 'external'} rows"
    others = "the training rows" if len(case.train) else "the claim's rows"
    if not shifted:
        return Finding(status="pass", summary=f"{sides} do not differ clearly from {others}.", figures=figures)
    shifted.sort(key=lambda each: each.kind != "outcome")
    summary = f"{sides} differ from {others} in {listed((_described(case, each) for each in shifted), most=5)}."
    return Finding(status="note", summary=summary, figures=figures)


def _described(case: Case, difference: Difference) -> str:
    if difference.means is None:
        return f"{difference.column} (PSI {number(difference.shift.psi, 2)})"
    earlier, later = difference.means
    if difference.kind == "gaps":
        return f"the gaps in {difference.column} ({later:.0%} against {earlier:.0%})"
    if case.outcome.task.has_event:
        return f"the share of events ({later:.1%} against {earlier:.1%})"
    return f"{difference.column} (mean {rounded(later, 3)} against {rounded(earlier, 3)})"


def _by_period(case: Case, refits: RefitCache) -> list[Finding]:
    assert case.times is not None
    run = basis(refits).run
    periods, _ = scored_levels(refits, run, str(case.times.name), periods_of(case.times, run.rows))
    if len(periods) < 2:
        return []
    worse = [each for each, _ in worse_than_the_rest(refits, periods)]
    summary = f"No period's {case.metric.label} is shown to be worse than the rest."
    if worse:
        named = listed(f"{each.column} {each.name}" for each in worse)
        summary = f"The {case.metric.label} is worse than in the other periods for {named}."
    figures = {
        name: value for each in periods if each.score for name, value in figures_of(each.label, each.score).items()
    }
    table, chart = table_of(refits, periods), chart_of(refits, periods, worse)
    return [Finding(status="note" if worse else "pass", summary=summary, figures=figures, table=table, chart=chart)]
