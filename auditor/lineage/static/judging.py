"""Deciding which taints reached a score that the script offers as its result."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from auditor.lineage.static.rows import Cut, Parameter, Rows, covers, overlap, shared_cuts
from auditor.lineage.static.state import AnalysisState, Evaluation
from auditor.lineage.static.values import BEST_SPLIT, COPYING, MISFITS, WHOLE_TABLE, Taint, Taints, Trial, of_kind
from auditor.lineage.vocabulary import RANDOM_THINNING
from auditor.record import Location


class Violation(NamedTuple):
    taint: Taint
    scored_at: Location
    uses_outcome: bool
    models: frozenset[str] = frozenset()


class _Tests:
    """The scores on held-out rows that the script offers as results."""

    def __init__(self, finals: list[Evaluation]) -> None:
        tests = [each for each in finals if each.is_held_out and not _is_stray(each.trial)]
        self._latest = {each.trial.rows: each.order for each in tests}
        self._proven = {
            taint for each in tests for taint in _taints(each.trial) if not overlap(taint.rows, each.trial.rows)
        }
        self.nested_choices = {taint.location for taint in of_kind(self._proven, "tuning")}
        self.nest_a_search = any(each.trial.is_nested for each in tests) or any(
            taint.among and taint.what not in ("", BEST_SPLIT) for taint in of_kind(self._proven, "tuning")
        )

    def keep_clear_of(self, rows: Rows, after: int = 0) -> bool:
        return any(order > after and not overlap(scored, rows) for scored, order in self._latest.items())

    def test_on_unseen_rows(self, taint: Taint) -> bool:
        """Return whether the taint is also tested on rows that it never saw."""
        # The winning settings are often typed in again, so that no data flow links them to the test.
        return taint in self._proven or (bool(taint.among) and self.keep_clear_of(taint.rows, min(taint.among)))


def find_violations(state: AnalysisState) -> Iterator[Violation]:
    finals = _final_evaluations(state.evaluations)
    tests = _Tests(finals)
    for choice, score in _reported_winners(state):
        search = state.search_scores.get(score.order)
        is_beside_a_test = search and (tests.nest_a_search or tests.keep_clear_of(choice.rows))
        if (
            not is_beside_a_test
            and choice.location not in tests.nested_choices
            and not tests.test_on_unseen_rows(choice)
        ):
            yield Violation(choice, score.location, True)
            finals += [search] if search else []
    for evaluation in finals:
        if evaluation.is_training_score and tests.nest_a_search:
            continue
        for taint in _taints(evaluation.trial):
            if _has_seen(taint, evaluation) and not tests.test_on_unseen_rows(taint):
                yield Violation(
                    taint, evaluation.location, _uses_outcome(taint, evaluation.trial), evaluation.trial.fit.classes
                )
        if evaluation.is_held_out:
            yield from _rows_chosen_by_outcome(evaluation)


def _rows_chosen_by_outcome(evaluation: Evaluation) -> Iterator[Violation]:
    rows = evaluation.trial.rows
    for cut in shared_cuts(rows):
        if cut.drops_misfits and cut.location:
            yield Violation(Taint("resampling", MISFITS, rows, cut.location, True), evaluation.location, True)
    if (mask := _thinned_class(evaluation.trial)) and mask.location:
        yield Violation(Taint("resampling", RANDOM_THINNING, rows, mask.location, True), evaluation.location, True)


def _thinned_class(trial: Trial) -> Cut | None:
    """Return the mask of a class from which only some rows were drawn before any were set aside for scoring."""
    training_cuts = {cut for part in trial.fit.rows for cut in part.cuts}
    for part in sorted(trial.rows, key=repr):
        for place, cut in enumerate(part.cuts):
            draws = (later for later in part.cuts[place:] if later.is_random and not later.side)
            if cut.by & trial.fit.outcome and any(draw.other_side() not in training_cuts for draw in draws):
                return cut
    return None


def find_outcome_filters(state: AnalysisState) -> set[Location]:
    """Return the masks on the outcome that scored rows went through, other than those reported as leaks."""
    found = set()
    for evaluation in _final_evaluations(state.evaluations):
        trial = evaluation.trial
        outcome = {name for name in trial.fit.outcome if not name.startswith(WHOLE_TABLE)}
        masks = {cut for part in trial.rows for cut in part.cuts if cut.reads & outcome and not cut.drops_misfits}
        # Parting the classes and stacking them again is how a split is stratified by hand.
        is_stratifying = len(masks) > 1 and all(cut.by for cut in masks)
        is_reported = _thinned_class(trial) or of_kind(trial.taints, "resampling")
        if evaluation.is_held_out and not is_stratifying and not is_reported:
            found |= {cut.location for cut in masks if cut.location}
    return found


def find_blind_spots(state: AnalysisState) -> set[Taint]:
    """Return the calls into unknown code that were given training and scored rows together."""
    return {
        taint
        for each in state.evaluations
        for taint in of_kind(each.trial.taints | each.trial.fit.taints, "unseen")
        if each.is_held_out and _saw_both_sides(taint, each.trial)
    }


def _saw_both_sides(taint: Taint, trial: Trial) -> bool:
    # Rows that are aggregated become a new source, all of which was made from what the call returned.
    is_upstream = {part.source for part in taint.rows}.isdisjoint(part.source for part in trial.rows | trial.fit.rows)
    return is_upstream or (overlap(taint.rows, trial.rows) and overlap(taint.rows, trial.fit.rows))


def _reported_winners(state: AnalysisState) -> Iterator[tuple[Taint, Taint]]:
    """Yield each choice that is shown together with a score that decided it."""
    scores = {each.order: each for each in of_kind(state.reported, "score")}
    choices = of_kind(state.reported, "tuning")
    extremes = Counter(each.among for each in choices)
    for choice in choices:
        shown = choice.among & scores.keys()
        # Whoever calls a function may hold test rows back, and a maximum beside a mean only states the spread.
        is_callers_affair = any(isinstance(part.source, Parameter) for part in choice.rows)
        is_spread = choice.among in state.averaged and (state.averaged[choice.among] or extremes[choice.among] > 1)
        if shown and not is_callers_affair and not is_spread:
            yield choice, scores[min(shown)]


def _is_stray(trial: Trial) -> bool:
    """A name that the script never defines may hold any rows, so a score on it clears nothing."""
    is_undefined = [all(isinstance(part.source, str) for part in rows) for rows in (trial.rows, trial.fit.rows)]
    return is_undefined == [True, False]


def _taints(trial: Trial) -> Taints:
    taints = trial.taints | trial.fit.taints | ({trial.fit.choice} if trial.fit.choice else set())
    return taints - of_kind(taints, "score", "ranking", "unseen")


def _final_evaluations(evaluations: list[Evaluation]) -> list[Evaluation]:
    """Leave out validation scores: those on rows that a model, tested on other rows, was later trained on."""
    tests = {(each.trial.rows, each.trial.fit.rows) for each in evaluations if each.is_held_out}

    def is_validation(rows: Rows) -> bool:
        return any(
            covers(trained, rows) and not overlap(scored, rows) for scored, trained in tests if scored != trained
        )

    inner = set(filter(is_validation, {each.trial.rows for each in evaluations}))
    # Two halves that test each other are both results.
    return [each for each in evaluations if each.trial.rows not in inner] or list(evaluations)


def _has_seen(taint: Taint, evaluation: Evaluation) -> bool:
    trial = evaluation.trial
    if not overlap(taint.rows, trial.rows):
        return False
    if evaluation.is_training_score:
        return taint.kind == "tuning"
    if taint.what == RANDOM_THINNING:
        return taint in trial.taints  # it copies nothing, so it matters only if the scored rows were thinned
    if taint.kind == "resampling":
        # Copies do harm only on both sides. A bootstrap of either side alone does none.
        is_drawn = taint.what == COPYING
        return taint in trial.fit.taints and (taint in trial.taints or not is_drawn)
    return True


def _uses_outcome(taint: Taint, trial: Trial) -> bool:
    outcome = trial.fit.outcome
    scored_cuts = {cut for part in trial.rows for cut in part.cuts}
    is_by_class = any(cut.by & outcome and cut not in scored_cuts for part in taint.rows for cut in part.cuts)
    return taint.uses_outcome or is_by_class or bool(taint.relates & outcome)
