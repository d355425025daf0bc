"""When no figure can honestly be quoted: a leak that the audit cannot undo, or a fit that it cannot repeat."""

from auditor.errors import NoEstimateError
from auditor.evidence import mistakes
from auditor.evidence.as_saved import is_refit_faithful, likely_difference
from auditor.evidence.balance import rebalancing
from auditor.evidence.detection import Found, evidence_of
from auditor.evidence.duplicates import oversampled_rows
from auditor.evidence.filled_gaps import filled_by_class
from auditor.evidence.flaws import removed_columns
from auditor.evidence.held_out_run import SCRIPT_CHECKS, held_out_run
from auditor.evidence.lab import Lab, shared
from auditor.evidence.outside_selection import outside_choice
from auditor.evidence.peeking import choice_on_test_rows
from auditor.evidence.replay import replay
from auditor.evidence.script.facts import Leak
from auditor.evidence.script_match import reads_this_very_file
from auditor.evidence.source import script_facts, script_leaks
from auditor.evidence.terms import predictors
from auditor.evidence.thinning import thinned_test_rows
from auditor.evidence.tuners import tuners_of
from auditor.inputs.anatomy import parts

_RAW_TABLE = "the table as it was before that step"
_NOT_UNDONE = {
    "selection": ("the table lacks the columns that lost the choice", "the table with every candidate column"),
    "preprocessing": (
        "the table already holds values made from the outcome",
        f"{_RAW_TABLE}, and the step in the model",
    ),
    "resampling": ("the table holds only the rows that were kept or made", _RAW_TABLE),
    "tuning": ("the settings were chosen on the scored rows", "the whole search saved as the model, not its winner"),
}


@shared
def why_no_estimate(lab: Lab) -> NoEstimateError | None:
    """Return the error that stands in place of an estimate, or None if one can be made."""
    case = lab.case
    if case.stored is not None:
        return None
    if (run := held_out_run(lab)) is not None:
        # The saved model's own score needs no refit, so long as something shows that it reads this table rightly.
        is_confirmed = replay(lab).gives_claim or mistakes.on_test_rows(lab, run) is not None
        return None if is_confirmed or not case.model.can_refit or is_refit_faithful(lab) else _unlike_its_refit(lab)
    if not case.model.can_refit:
        return NoEstimateError(
            "there are no clean test rows, and the model cannot be refitted",
            "test rows that played no part in the model, or a model that can be cloned",
        )
    if check := _leak_not_undone(lab):
        return NoEstimateError(*_NOT_UNDONE[check])
    if set(removed_columns(lab)) >= predictors(lab).columns:
        return NoEstimateError(
            "every column of the model may give the outcome away",
            "a model of columns that are known before the outcome",
        )
    return None if is_refit_faithful(lab) else _unlike_its_refit(lab)


def _unlike_its_refit(lab: Lab) -> NoEstimateError:
    return NoEstimateError(
        "a refit on this table does not give the saved model's predictions",
        "the table exactly as the model was trained on it, with any scaling, recoding or logarithm inside the model",
        likely_difference(lab.case, lab.saved_predictions.scores),
    )


def _leak_not_undone(lab: Lab) -> str | None:
    added = evidence_of(oversampled_rows(lab)) if lab.case.is_enabled("resampling") else None
    if added is not None and not added.is_complete:
        return "resampling"
    if isinstance(choice_on_test_rows(lab), Found) and not tuners_of(lab.case.model.estimator):
        return "tuning"
    return next(
        (check for check in SCRIPT_CHECKS if not all(is_undone(lab, each) for each in script_leaks(lab, check))), None
    )


def is_undone(lab: Lab, leak: Leak) -> bool:
    """Say whether the audit's own cross-validation is free of a leak that the script shows."""
    case, facts = lab.case, script_facts(lab)
    assert facts is not None
    if not leak.uses_outcome or leak.way == "best split":
        return True
    if leak.check == "tuning":
        return bool(tuners_of(case.model.estimator))
    if leak.step in {type(part).__name__ for part in parts(case.model.estimator)} and leak.check != "resampling":
        return True
    if leak.check == "selection":
        return outside_choice(lab) is not None
    if reads_this_very_file(case, facts):
        return True
    if leak.check == "preprocessing":
        is_the_only_one = sum(each.uses_outcome for each in script_leaks(lab, leak.check)) == 1
        return is_the_only_one and isinstance(filled_by_class(lab), Found)
    if leak.way == "dropping misfits":
        return False
    # The model remembers another balance than the table's, so the table is from before the sampler.
    marks = [rebalancing(lab), thinned_test_rows(lab) if leak.way == "thinning" else oversampled_rows(lab)]
    return any(isinstance(mark, Found) for mark in marks)
