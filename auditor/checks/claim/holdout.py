from math import hypot

from auditor.evaluation.estimate import measure, measure_run
from auditor.inputs.case import Case
from auditor.record import Finding
from auditor.refit.cache import RefitCache
from auditor.wording import rounded, with_range


def check(case: Case, refits: RefitCache) -> Finding:
    """Does the score collapse on untouched rows?

    What it checks:
        Beside a cross-validated claim, it scores the saved model on the rows of --holdout. It warns if they fall
        short of the claim by more than the noise of both. It never passes: a few rows cannot confirm a score.
    Why it matters:
        Rows that nobody touched catch a leak that no other check can see, but only a large one.
    How to fix it:
        Look for what the training table has that the new rows lack, such as a column filled in afterwards.
    What it cannot see:
        A fall smaller than the interval of so few rows, and whether the rows really were untouched.
    References:
        Steyerberg and Harrell (2016), Prediction models need appropriate internal, internal-external, and
        external validation.
    """
    untouched, metric = case.untouched, case.metric
    if untouched is None or untouched.split is None:
        return Finding(status="skipped", summary="No untouched rows were given with --holdout.")
    other = refits.on(untouched)
    held = measure_run(other, other.saved_run(untouched.split.test), metric, is_widened=False)
    if metric.is_error:
        kindest = held.interval.low
    else:
        kindest = held.interval.high
    noise = hypot(kindest - held.value, measure(refits, metric).interval.half_width)
    shortfall = case.claim.excess_over(held.value) - case.claim.tolerance
    scored = f"On the {held.rows:,} untouched rows the {metric.label} is {with_range(held.value, *held.interval)}"
    figures = {"value": held.value, "low": held.interval.low, "high": held.interval.high, "rows": held.rows}
    if shortfall > noise:
        remedy = "Find out why the untouched rows score so much worse before relying on the model."
        return Finding(
            status="warn",
            summary=f"{scored}: a collapse from the claimed {case.claim.text}.",
            figures=figures,
            basis="measured",
            remedy=remedy,
        )
    reach = rounded(max(noise, held.interval.half_width), 1)
    summary = (
        f"{scored}. That shows no collapse, but these rows could miss a fall of up to about "
        f"{reach}, and do not confirm the claim."
    )
    return Finding(status="note", summary=summary, figures=figures, basis="measured")
