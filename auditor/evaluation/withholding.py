"""When no figure can honestly be quoted: a leak that the audit cannot undo, or a fit that it cannot repeat."""

from auditor.errors import NoEstimateError
from auditor.evaluation.held_out_run import held_out_run
from auditor.evaluation.repairs import removed_columns
from auditor.evaluation.watched_run import watched_figure
from auditor.inputs.traced_leak import TracedLeak
from auditor.leakage.base import Leak
from auditor.leakage.catalogue import LEAKS
from auditor.lineage.source import script_leaks
from auditor.reconstruction import mistakes
from auditor.reconstruction.as_saved import LIKELY_DIFFERENCE, is_refit_faithful
from auditor.reconstruction.predictors import predictors
from auditor.reconstruction.replay import replay
from auditor.refit.cache import RefitCache
from auditor.refit.evidence import cached_per_claim


@cached_per_claim
def why_no_estimate(refits: RefitCache) -> NoEstimateError | None:
    """Return the error that stands in place of an estimate, or None if one can be made."""
    case = refits.case
    if (watched := case.watched) is not None:
        if watched_figure(refits) is not None:
            return None
        if not (case.can_refit and watched.refit_undoes_leaks):
            return NoEstimateError(
                "no run of the script is free of the leak, and no refit can undo it", "the leak mended in the script"
            )
    elif case.stored is not None:
        return None
    if (run := held_out_run(refits)) is not None:
        # The saved model's own score needs no refit, so long as something shows that it reads this table rightly.
        is_confirmed = (
            watched is not None or replay(refits).gives_claim or mistakes.on_test_rows(refits, run) is not None
        )
        if is_confirmed or not case.can_refit or is_refit_faithful(refits):
            return None
        return _unlike_its_refit()
    if not case.can_refit:
        return NoEstimateError(
            "there are no clean test rows, and the model cannot be refitted",
            "test rows that played no part in the model, or a model that can be cloned",
        )
    for leak in LEAKS:
        if leak.is_beyond_repair(refits) or not all(
            is_undone(refits, leak, each) for each in script_leaks(refits, leak.check)
        ):
            return NoEstimateError(*leak.obstacle)
    if set(removed_columns(refits)) >= predictors(refits).columns:
        return NoEstimateError(
            "every column of the model may give the outcome away",
            "a model of columns that are known before the outcome",
        )
    if is_refit_faithful(refits):
        return None
    return _unlike_its_refit()


def _unlike_its_refit() -> NoEstimateError:
    return NoEstimateError(
        "a refit on this table does not give the saved model's predictions",
        "the table exactly as the model was trained on it, with any scaling or recoding inside the model",
        LIKELY_DIFFERENCE,
    )


def is_undone(refits: RefitCache, leak: Leak, traced: TracedLeak) -> bool:
    """Return whether the audit's cross-validation is free of any harm from a leak that the script shows."""
    if (watched := refits.case.watched) is not None and traced in watched.leaks:
        return not traced.uses_outcome or watched.refit_undoes_leaks
    return not traced.uses_outcome or leak.undoes(refits, traced)
