"""The predictions that a watched script's own runs give, where no refit is called for."""

from auditor.evaluation.repairs import honest_experiment
from auditor.inputs.watched import Figure
from auditor.leakage.catalogue import LEAKS
from auditor.leakage.dependence import crossing_rows
from auditor.leakage.duplicates import copies_that_matter
from auditor.lineage.source import script_leaks
from auditor.refit.cache import RefitCache
from auditor.refit.evidence import cached_per_claim
from auditor.refit.results import Fold, FoldPredictions


@cached_per_claim
def watched_figure(refits: RefitCache) -> Figure | None:
    """Return the runs' figure, or None if there is none, or it keeps a leak that watching cannot see."""
    case, watched = refits.case, refits.case.watched
    if watched is None or watched.figure is None:
        return None
    read = [each for leak in LEAKS for each in script_leaks(refits, leak.check) if each not in watched.leaks]
    if any(each.uses_outcome for each in read):
        return None
    if case.can_refit:
        repaired = honest_experiment(refits)
        is_crossed = any(crossing_rows(case, each) for each in case.structure.dependences)
        if repaired.scrambled or repaired.refilled or repaired.dropped_rows or is_crossed or copies_that_matter(refits):
            return None
    return watched.figure


def as_run(refits: RefitCache, figure: Figure) -> FoldPredictions:
    truth, weights = refits.case.outcome.truth, None
    if figure.class_weights is not None:
        weights = figure.class_weights[truth.astype(int)]
    return FoldPredictions(truth, [[Fold(*each) for each in folds] for folds in figure.repeats], weights)
