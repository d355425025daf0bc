from auditor.evaluation.estimate import estimate, is_textbook_case, measure
from auditor.inputs.case import Case
from auditor.record import Finding
from auditor.refit.cache import RefitCache
from auditor.stats.proportion import standard_error, wald
from auditor.wording import capital, digits_for, number, rounded

_MUCH_NARROWER = 0.5


def check(case: Case, refits: RefitCache) -> Finding:
    """What range of scores does the data support?

    What it checks:
        It computes the honest score and its 95% interval, from the test rows where they are known and clean,
        and otherwise by repeated cross-validation of the whole recipe. It warns if the claim is better than
        the whole interval, or comes with an interval of its own that is under half as wide. A spread that is
        marked as the folds' standard deviation is only explained.
    Why it matters:
        A score is a measurement on a sample, and other rows would give another. The interval is the range
        in which the model's true score plausibly lies.
    How to fix it:
        Quote the interval with the score. Never derive it from the spread of fold scores: folds share rows,
        so that interval is far too narrow.
    What it cannot see:
        It covers sampling noise only. New rows from another place or time can score outside it.
    References:
        Wilson (1927); DeLong, DeLong and Clarke-Pearson (1988); Bates, Hastie and Tibshirani (2023),
        Cross-validation: what does it estimate and how well does it do it?
    """
    honest, claim, metric = estimate(refits), case.claim, case.metric
    digits = digits_for(honest.low, honest.high)
    span = f"{number(honest.low, digits)} to {number(honest.high, digits)}"
    figures = {"value": honest.value, "low": honest.low, "high": honest.high}
    working = [f"{capital(honest.method)}: {number(honest.value)} ({number(honest.low)} to {number(honest.high)})."]
    if metric.denominator is not None and is_textbook_case(refits):
        measured = measure(refits, metric)
        if rows := metric.denominator(measured.sample):
            error, textbook = standard_error(honest.value, rows), wald(honest.value, rows, z=measured.z)
            figures |= {"standard_error": error, "wald_low": textbook.low, "wald_high": textbook.high}
            working.append(
                f"The textbook (Wald) interval for {honest.value * rows:,.0f} of "
                f"{rows:,.0f} is {number(honest.value)} ± "
                f"{measured.z:.2f} × {error:.4f}, or {number(textbook.low)} to {number(textbook.high)}. "
                "Wilson's is more reliable on few rows."
            )
    if honest.repeat_sd is not None:
        figures["repeat_sd"] = honest.repeat_sd
        working.append(
            f"The repeats differ with a standard deviation of {rounded(honest.repeat_sd)}. "
            "That is the noise of the folds alone, and not the uncertainty of the score."
        )
    is_beyond = claim.excess_over(honest.low if metric.is_error else honest.high) > claim.tolerance
    supported = f"{honest.lead}, the data supports a true {metric.label} of {span}"
    sentences, remedy = [f"{supported}."], ""
    if is_beyond:
        sentences.append(f"The claimed {claim.text} is better than all of that range.")
    if (spread := claim.spread) is not None:
        figures["claimed_half_width"], half_width = spread.half_width, (honest.high - honest.low) / 2
        if spread.is_deviation:
            sentences.append(
                f"The claim's ±{rounded(spread.half_width)} is how much its folds differ, and no interval."
            )
        elif spread.half_width < _MUCH_NARROWER * half_width:
            sentences.append(
                f"The claimed ±{rounded(spread.half_width)} is far too narrow: {honest.rows:,} rows leave "
                f"±{rounded(half_width)}. Folds, repeats and seeds reuse the same rows, so their spread hides that."
            )
            remedy = "Replace the claimed interval. If it is the folds' standard deviation, mark it with sd."
    return Finding(
        status="warn" if is_beyond or remedy else "pass",
        summary=" ".join(sentences),
        figures=figures,
        basis="measured",
        working=working,
        remedy=remedy,
    )
