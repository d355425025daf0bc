from auditor.detection import Found, NotAssessed
from auditor.inputs.case import Case
from auditor.record import Finding


def check(case: Case) -> Finding:
    """Do the predictions change when the scored rows' outcomes are shuffled?

    What it checks:
        With `auditor run`, it shuffles the outcomes of the test rows, or of one fold, where the table is read, gives
        the script the same splits, and runs it again. It passes if no prediction of those rows changes. If one does,
        and a control run without the shuffle repeats the first, the leak is raised under its own kind, with the line
        where it enters. Where rows cannot be traced, or the script differs from itself, it is not assessed.
    Why it matters:
        An honest model's predictions cannot depend on the answers that they are marked against. The experiment
        tests that directly, however the code is spelt.
    How to fix it:
        Split first. Let nothing that reads the outcome see the scored rows until their predictions are made.
    What it cannot see:
        Subjects or the future on both sides, a column that stands in for the outcome, choices that were made by eye
        and typed in, and anything done before the table was saved. The other checks look for those.
    References:
        Kaufman and others (2012), Leakage in data mining: formulation, detection, and avoidance.
    """
    watched = case.watched
    if watched is None:
        return Finding(status="skipped", summary="It needs the script to be run, with auditor run.")
    figures, result = {"blinded_rows": float(watched.blinded_rows)}, watched.blinding
    if isinstance(result, NotAssessed):
        summary = f"Not assessed. {result.reason} The script was read instead."
        if watched.outcome_leaks:
            summary = f"Not assessed. {result.reason}"
        return Finding(status="skipped", summary=summary, table=watched.scores)
    shuffled = f"With the outcomes of {watched.blinded_rows:,} scored rows shuffled"
    if isinstance(result, Found):
        summary = f"{shuffled}, the result changes. See {result.evidence.check}."
    elif watched.outcome_leaks:
        summary = (
            f"{shuffled}, no prediction changes, but the score leaks otherwise. See {watched.outcome_leaks[0].check}."
        )
    else:
        summary = f"{shuffled}, the script makes the same predictions for them."
        return Finding(status="pass", summary=summary, figures=figures, basis="measured", table=watched.scores)
    return Finding(status="note", summary=summary, figures=figures, basis="measured", table=watched.scores)
