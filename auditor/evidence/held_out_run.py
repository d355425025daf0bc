"""The predictions on the known test rows, where those rows had no hand in the model."""

from auditor.evidence.crossings import crossing_rows
from auditor.evidence.detection import Found, evidence_of
from auditor.evidence.duplicate_inflation import copies_that_matter
from auditor.evidence.duplicates import oversampled_rows
from auditor.evidence.flaws import removed_columns, resampled_before_split
from auditor.evidence.folds import KNOWN_SPLIT
from auditor.evidence.lab import Lab, shared
from auditor.evidence.outside_selection import saw_scored_rows
from auditor.evidence.peeking import choice_on_test_rows
from auditor.evidence.replay import replay
from auditor.evidence.run import Run
from auditor.evidence.source import script_leaks
from auditor.evidence.thinning import thinned_test_rows
from auditor.evidence.variant import RECIPE

SCRIPT_CHECKS = ("selection", "preprocessing", "resampling", "tuning")
# Leaving out matches of which more than this share are natural would leave the harder rows.
_MAX_NATURAL_SHARE = 0.2


@shared
def held_out_run(lab: Lab) -> Run | None:
    """Return the predictions on the test rows, less any copies, or None if those rows are unknown or not clean."""
    case = lab.case
    if case.split is None:
        return None
    again = replay(lab)
    if case.stored is not None:
        return again.run
    if _shaped_the_model(lab) or _were_resampled(lab) or any(crossing_rows(case, tie) for tie in case.structure.ties):
        return None
    run = lab.run(RECIPE, KNOWN_SPLIT) if again.leaked_steps else again.run
    if copies := copies_that_matter(lab):
        if copies.expected > _MAX_NATURAL_SHARE * len(copies.scored):
            return None
        run = run.without(copies.scored)
    return run if case.outcome.is_scorable(run.rows) else None


def _shaped_the_model(lab: Lab) -> bool:
    again = replay(lab)
    return (
        isinstance(choice_on_test_rows(lab), Found)
        or any(step.selects for step in again.leaked_steps)
        or (saw_scored_rows(lab) and not again.columns_chosen_again)
        or any(leak.uses_outcome for check in SCRIPT_CHECKS for leak in script_leaks(lab, check))
        or bool(removed_columns(lab))
    )


def _were_resampled(lab: Lab) -> bool:
    if not lab.case.is_enabled("resampling"):
        return False
    added = evidence_of(oversampled_rows(lab))
    return bool(
        (added and len(added.scored)) or isinstance(thinned_test_rows(lab), Found) or resampled_before_split(lab)
    )
