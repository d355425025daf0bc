from auditor.inputs.case import Case
from auditor.leakage.column_roles import name_words
from auditor.record import Finding

_EVENT_WORDS = {"status", "event", "death", "dead", "died", "censor", "censored", "cens", "relapse", "recurrence"}
_FOLLOW_UP_WORDS = {
    "futime",
    "followup",
    "follow",
    "survival",
    "surv",
    "survtime",
    "dtime",
    "rtime",
    "stime",
    "os",
    "dfs",
    "pfs",
    "rfs",
}
_DURATION_WORDS = {"time", "duration", "days", "weeks", "months", "years", "tenure"}
_MIN_TIMES = 20  # a loan's term has a few values, and a follow-up has many


def check(case: Case) -> Finding:
    """Is the outcome a time to an event?

    What it checks:
        It looks, by their names and values, for a follow-up time beside an outcome of two classes, or for a flag
        of events beside an outcome that is a time. It is left out where there is none.
    Why it matters:
        Someone whose follow-up ended early has not been shown to be free of the event. Scoring them as if they had
        biases every figure, and auditor has no methods for survival.
    How to fix it:
        Define the outcome at a fixed time that everyone reached, or score the model with a survival package.
    What it cannot see:
        Censoring that no column records.
    References:
        Harrell, Lee and Mark (1996), Multivariable prognostic models.
    """
    if (column := censoring_column(case)) is None:
        return Finding(status="skipped", summary="The outcome does not look censored.")
    summary = (
        f"With {column} beside it, {case.outcome.name} looks like a censored time to an event. "
        "Survival is not handled, so every figure takes each outcome as final."
    )
    return Finding(status="note", summary=summary, basis="measured", is_urgent=True)


def censoring_column(case: Case) -> str | None:
    """Return the other half of a pair of a time and an event flag, of which the outcome is one."""
    own, task = set(name_words(case.outcome.name)), case.outcome.task
    for name in case.numeric(each for each in case.kinds if each not in (case.outcome.name, *case.structure.columns)):
        words = set(name_words(name)) - {"to"}
        is_duration = words & _DURATION_WORDS and words <= _DURATION_WORDS | _EVENT_WORDS
        is_time = task.has_event and (words & _FOLLOW_UP_WORDS or (is_duration and own & _EVENT_WORDS))
        if is_time and case.table[name].min() >= 0 and case.table[name].nunique() >= _MIN_TIMES:
            return name
        is_flag = not task.has_classes and words & _EVENT_WORDS and words <= _EVENT_WORDS | _FOLLOW_UP_WORDS
        if is_flag and own & (_FOLLOW_UP_WORDS | _DURATION_WORDS) and case.table[name].nunique() == 2:
            return name
    return None
