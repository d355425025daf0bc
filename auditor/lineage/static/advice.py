"""Putting a breach into words, with its remedy."""

from auditor.inputs.traced_leak import LeakKind, TracedLeak, Way
from auditor.lineage.remedies import AVERAGE, ENCODE, KEEP, NEST, RESAMPLE, SELECT, STOP, THIN, TRANSFORM
from auditor.lineage.static.judging import Violation
from auditor.lineage.static.values import BEST_SPLIT, EARLY_STOP, MISFITS
from auditor.lineage.vocabulary import RANDOM_THINNING
from auditor.wording import capital

_WAYS: dict[str, Way] = {RANDOM_THINNING: "thinning", MISFITS: "dropping misfits", BEST_SPLIT: "best split"}


def describe(violation: Violation) -> TracedLeak:
    check, summary, (remedy, snippet) = _wording(violation)
    locations = tuple(dict.fromkeys([violation.taint.location, violation.scored_at]))
    what = violation.taint.what
    return TracedLeak(
        check,
        summary,
        locations,
        remedy,
        snippet,
        violation.uses_outcome,
        what,
        _WAYS.get(what, "fit"),
        violation.models,
    )


def _wording(violation: Violation) -> tuple[LeakKind, str, tuple[str, str]]:
    kind, what = violation.taint.kind, violation.taint.what
    # A function's name keeps its own spelling, even at the start of a sentence.
    subject = capital(what) if " " in what else what
    if what == EARLY_STOP:
        return "tuning", "Early stopping watches the same rows that are then scored.", STOP
    if what == BEST_SPLIT:
        return "tuning", "The best of several splits is kept, so the reported score includes its luck.", AVERAGE
    if what == MISFITS:
        return "resampling", "Rows are kept or dropped by how well they are predicted, and the rest are scored.", KEEP
    if what == RANDOM_THINNING:
        return "resampling", "One class is thinned before the rows are scored, which changes their balance.", THIN
    if kind == "tuning" and what:
        return "tuning", f"{subject} chooses its settings on the same rows that give the reported score.", NEST
    if kind == "tuning":
        return (
            "tuning",
            "The best of several candidates is picked on the same rows that give the reported score.",
            NEST,
        )
    if kind == "resampling":
        return "resampling", f"{subject} resamples the rows before some of them are set aside and scored.", RESAMPLE
    if kind == "selection" and violation.uses_outcome:
        return "selection", f"Columns are chosen by {what}, using the outcome of rows that are later scored.", SELECT
    if kind == "selection":
        return "preprocessing", f"Columns are chosen by {what} of rows that are later scored.", SELECT
    if violation.uses_outcome:
        return "preprocessing", f"{subject} uses the outcome of rows that are later scored.", ENCODE
    if kind == "statistic":
        verb = "is taken from"
    else:
        verb = "learns from"
    return "preprocessing", f"{subject} {verb} rows that are later scored.", TRANSFORM
