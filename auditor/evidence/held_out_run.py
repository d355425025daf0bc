"""The predictions on the known test rows, where those rows had no hand in the model."""

from auditor.evaluation.repairs import resampled_before_split
from auditor.evidence.folds import KNOWN_SPLIT
from auditor.evidence.lab import Lab, shared
from auditor.evidence.replay import replay
from auditor.evidence.run import Run
from auditor.evidence.source import script_leaks
from auditor.evidence.variant import RECIPE
from auditor.leakage.catalogue import LEAKS
from auditor.leakage.duplicates import copies_that_matter
from auditor.leakage.resampling import RESAMPLING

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
    if _are_spoiled(lab):
        return None
    run = lab.run(RECIPE, KNOWN_SPLIT) if again.leaked_steps else again.run
    if copies := copies_that_matter(lab):
        if copies.expected > _MAX_NATURAL_SHARE * len(copies.scored):
            return None
        run = run.without(copies.scored)
    return run if case.outcome.is_scorable(run.rows) else None


def _are_spoiled(lab: Lab) -> bool:
    for leak in LEAKS:
        if leak.spoils_test_rows(lab) or any(each.uses_outcome for each in script_leaks(lab, leak.check)):
            return True
    return RESAMPLING.is_in_scope(lab.case) and resampled_before_split(lab) is not None
