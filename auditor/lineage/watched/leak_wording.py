"""Putting each leak that a run shows into words, with its lines and its remedy."""

import numpy as np

from auditor.inputs.traced_leak import LeakKind, TracedLeak, Way
from auditor.lineage import remedies
from auditor.lineage.watched.baseline import Baseline
from auditor.lineage.watched.choices import Choice
from auditor.lineage.watched.crossing import Crossing
from auditor.lineage.watched.observation import Capture, Fit, Place, Step
from auditor.lineage.watched.row_leaks import Thinning
from auditor.lineage.watched.scores import Score
from auditor.lineage.watched.session import Session
from auditor.stats.types import Array
from auditor.wording import counted, listed

_CHANGED: dict[LeakKind, tuple[str, tuple[str, str]]] = {
    "selection": ("The scored outcomes help to choose the model's columns", remedies.SELECT),
    "preprocessing": ("The scored outcomes are used in preparing the model's input", remedies.ENCODE),
    "tuning": ("The scored outcomes help to choose a setting, a threshold or the model", remedies.NEST),
    "resampling": ("The scored outcomes help to decide the training rows", remedies.RESAMPLE),
}


class LeakWriter:
    def __init__(self, session: Session, score: Score) -> None:
        self._session, self._scored_at = session, score.place

    def _leak(
        self,
        kind: LeakKind,
        summary: str,
        places: list[Place],
        advice: tuple[str, str],
        *,
        matters: bool = True,
        way: Way = "fit",
    ) -> TracedLeak:
        locations = tuple(dict.fromkeys(map(self._session.location, [*places, self._scored_at])))
        return TracedLeak(kind, summary, locations, *advice, uses_outcome=matters, way=way)

    def crossing(self, crossing: Crossing, capture: Capture) -> TracedLeak:
        cause, advice = _CHANGED[crossing.kind]
        if capture.outcome is not None and capture.outcome.column in crossing.columns:
            summary = f"The outcome itself, {capture.outcome.column}, is one of the model's columns."
            return self._leak(crossing.kind, summary, list(crossing.places), remedies.DROP_OUTCOME)
        if crossing.is_early_stopping:
            cause, advice = "The scored outcomes decide when the fit stops", remedies.STOP_ELSEWHERE
        elif crossing.are_few:
            cause = f"The values of {listed(crossing.columns, most=3)} are made from the scored outcomes"
        return self._leak(crossing.kind, f"{cause}: shuffling them changes the result.", list(crossing.places), advice)

    def added_rows(self, steps: list[Step], run: Baseline) -> TracedLeak:
        made_up = int((run.ids < 0).sum())
        if made_up:
            what = f"{made_up:,} of the {len(run.ids):,} scored rows were made up by {steps[0].name}"
        else:
            copies = max(int(run.score.was_fitted_on.sum()), len(run.ids) - len(np.unique(run.ids)))
            what = f"{copies:,} of the {len(run.ids):,} scored rows are copies, made by oversampling"
        return self._leak("resampling", f"{what}.", [step.place for step in steps], remedies.RESAMPLE)

    def dropped_rows(self, dropping: list[tuple[Step, Array]]) -> TracedLeak:
        rows = len(np.unique(np.concatenate([rows for _, rows in dropping])))
        summary = f"The script drops {counted(rows, 'row')} by a rule that reads the outcome, and scores the rest."
        places = [step.place for step, _ in dropping]
        return self._leak("resampling", summary, places, remedies.KEEP, way="dropping misfits")

    def thinning(self, thinned: Thinning, *, matters: bool) -> TracedLeak:
        summary = (
            f"A class is thinned by {counted(thinned.dropped, 'row')} before the score, which changes the balance."
        )
        if not matters:
            summary += " This metric does not depend on the balance."
        places = [step.place for step in thinned.steps]
        return self._leak("resampling", summary, places, remedies.THIN, matters=matters, way="thinning")

    def training_rows(self, score: Score) -> TracedLeak:
        seen = score.was_fitted_on
        share = f"All {len(seen):,}" if seen.all() else f"{seen.sum():,} of the {len(seen):,}"
        summary = f"{share} scored rows are rows that the model was fitted on."
        return self._leak("reproduction", summary, [score.place, score.fits[0].place], remedies.HOLD_OUT)

    def inner_score(self, fit: Fit) -> TracedLeak:
        assert fit.search is not None
        summary = (
            f"The claim is {fit.search.name}'s best_score_: the best of {counted(fit.search.candidates, 'setting')}, "
            "scored on the same rows that chose it."
        )
        return self._leak("tuning", summary, [fit.place], remedies.NEST, matters=fit.search.candidates > 1)

    def earlier_search(self, fit: Fit) -> TracedLeak:
        assert fit.search is not None
        summary = f"The model's settings are the ones that {fit.search.name} chose with the scored rows in view."
        return self._leak("tuning", summary, [fit.place], remedies.NEST)

    def best_candidate(self, choice: Choice, *, matters: bool) -> TracedLeak:
        summary = f"The claim is the best of {len(choice.candidates):,} candidates that were scored on the same rows."
        if not matters:
            summary += " So few hardly flatter it."
        return self._leak("tuning", summary, [choice.place], remedies.NEST, matters=matters)

    def best_split(self, splits: Choice, capture: Capture) -> TracedLeak:
        summary = f"The claim is the best of {len(splits.candidates):,} splits, so it includes that split's luck."
        places = [*[step.place for step in capture.steps if step.is_library][-1:], splits.place]
        return self._leak("tuning", summary, places, remedies.AVERAGE, way="best split")

    def selector(self, fit: Fit) -> TracedLeak:
        summary = f"{fit.name} chooses the columns with the scored outcomes in view."
        return self._leak("selection", summary, [fit.place], remedies.SELECT)

    def transform(self, fit: Fit) -> TracedLeak:
        summary = f"{fit.name} learns from the scored rows' predictors. That rarely moves a score."
        return self._leak("preprocessing", summary, [fit.place], remedies.TRANSFORM, matters=False)
