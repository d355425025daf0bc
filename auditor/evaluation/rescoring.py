"""Scoring the same predictions with another event, threshold or weights than the author declared."""

from dataclasses import dataclass, replace

from auditor.inputs.case import Case
from auditor.refit.results import Fold, FoldPredictions
from auditor.stats.types import Array


@dataclass(frozen=True, eq=False)
class Terms:
    is_other_event: bool  # the event is the class that the claim does not take as one
    threshold: float | None  # None for the model's own calls
    weights: Array | None


def declared_terms(case: Case) -> Terms:
    return Terms(False, case.outcome.threshold, case.outcome.weights)


def on_terms(run: FoldPredictions, terms: Terms) -> FoldPredictions:
    """Return the run as it is scored on these terms. No model is refitted."""

    run = replace(run, weights=terms.weights).changed(lambda fold: Fold(fold.rows, fold.predictions.as_own_calls()))
    if terms.is_other_event:
        run = run.from_other_side()
    if (threshold := terms.threshold) is None:
        return run
    return run.changed(lambda fold: Fold(fold.rows, fold.predictions.called_at(threshold)))
