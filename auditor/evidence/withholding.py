"""When no figure can honestly be quoted: a leak that the audit cannot undo, or a fit that it cannot repeat."""

from auditor.errors import NoEstimateError
from auditor.evaluation.repairs import removed_columns
from auditor.evidence import mistakes
from auditor.evidence.as_saved import is_refit_faithful, likely_difference
from auditor.evidence.held_out_run import held_out_run
from auditor.evidence.lab import Lab, shared
from auditor.evidence.replay import replay
from auditor.evidence.script.facts import TracedLeak
from auditor.evidence.source import script_leaks
from auditor.evidence.terms import predictors
from auditor.leakage.base import Leak
from auditor.leakage.catalogue import LEAKS


@shared
def why_no_estimate(lab: Lab) -> NoEstimateError | None:
    """Return the error that stands in place of an estimate, or None if one can be made."""
    case = lab.case
    if case.stored is not None:
        return None
    if (run := held_out_run(lab)) is not None:
        # The saved model's own score needs no refit, so long as something shows that it reads this table rightly.
        is_confirmed = replay(lab).gives_claim or mistakes.on_test_rows(lab, run) is not None
        return None if is_confirmed or not case.can_refit or is_refit_faithful(lab) else _unlike_its_refit(lab)
    if not case.can_refit:
        return NoEstimateError(
            "there are no clean test rows, and the model cannot be refitted",
            "test rows that played no part in the model, or a model that can be cloned",
        )
    for leak in LEAKS:
        if leak.is_beyond_repair(lab) or not all(is_undone(lab, leak, each) for each in script_leaks(lab, leak.check)):
            return NoEstimateError(*leak.obstacle)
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


def is_undone(lab: Lab, leak: Leak, traced: TracedLeak) -> bool:
    """Return whether the audit's cross-validation is free of any harm from a leak that the script shows."""
    return not traced.uses_outcome or leak.undoes(lab, traced)
