"""Deciding which lessons reached a score that the script offers as its result."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from auditor.evidence.script.journal import Evaluation, Journal
from auditor.evidence.script.rows import Cut, Parameter, Rows, covers, overlap, shared_cuts
from auditor.evidence.script.values import BEST_SPLIT, COPYING, MISFITS, WHOLE_TABLE, Lesson, Lessons, Trial, of_kind
from auditor.evidence.script.vocabulary import RANDOM_THINNING
from auditor.record import Location


class Breach(NamedTuple):
    lesson: Lesson
    scored_at: Location
    uses_outcome: bool
    models: frozenset[str] = frozenset()


class _Tests:
    """The scores on held-out rows that the script offers as results."""

    def __init__(self, finals: list[Evaluation]) -> None:
        tests = [each for each in finals if each.is_held_out and not _is_stray(each.trial)]
        self._latest = {each.trial.rows: each.order for each in tests}
        self._proven = {
            lesson for each in tests for lesson in _lessons(each.trial) if not overlap(lesson.rows, each.trial.rows)
        }
        self.nested_choices = {lesson.location for lesson in of_kind(self._proven, "tuning")}
        self.nest_a_search = any(each.trial.is_nested for each in tests) or any(
            lesson.among and lesson.what not in ("", BEST_SPLIT) for lesson in of_kind(self._proven, "tuning")
        )

    def keep_clear_of(self, rows: Rows, after: int = 0) -> bool:
        return any(order > after and not overlap(scored, rows) for scored, order in self._latest.items())

    def vindicate(self, lesson: Lesson) -> bool:
        """Say whether the lesson is also tested on rows that it never saw."""
        # The winning settings are often typed in again, so that no data flow links them to the test.
        return lesson in self._proven or (bool(lesson.among) and self.keep_clear_of(lesson.rows, min(lesson.among)))


def find_breaches(journal: Journal) -> Iterator[Breach]:
    finals = _final_evaluations(journal.evaluations)
    tests = _Tests(finals)
    for choice, score in _reported_winners(journal):
        search = journal.search_scores.get(score.order)
        is_beside_a_test = search and (tests.nest_a_search or tests.keep_clear_of(choice.rows))
        if not is_beside_a_test and choice.location not in tests.nested_choices and not tests.vindicate(choice):
            yield Breach(choice, score.location, True)
            finals += [search] if search else []
    for evaluation in finals:
        if evaluation.is_training_score and tests.nest_a_search:
            continue
        for lesson in _lessons(evaluation.trial):
            if _has_seen(lesson, evaluation) and not tests.vindicate(lesson):
                yield Breach(
                    lesson, evaluation.location, _uses_outcome(lesson, evaluation.trial), evaluation.trial.fit.classes
                )
        if evaluation.is_held_out:
            yield from _rows_chosen_by_outcome(evaluation)


def _rows_chosen_by_outcome(evaluation: Evaluation) -> Iterator[Breach]:
    rows = evaluation.trial.rows
    for cut in shared_cuts(rows):
        if cut.drops_misfits and cut.location:
            yield Breach(Lesson("resampling", MISFITS, rows, cut.location, True), evaluation.location, True)
    if (mask := _thinned_class(evaluation.trial)) and mask.location:
        yield Breach(Lesson("resampling", RANDOM_THINNING, rows, mask.location, True), evaluation.location, True)


def _thinned_class(trial: Trial) -> Cut | None:
    """Return the mask of a class from which only some rows were drawn before any were set aside for scoring."""
    training_cuts = {cut for part in trial.fit.rows for cut in part.cuts}
    for part in sorted(trial.rows, key=repr):
        for place, cut in enumerate(part.cuts):
            draws = (later for later in part.cuts[place:] if later.is_random and not later.side)
            if cut.by & trial.fit.outcome and any(draw.other_side() not in training_cuts for draw in draws):
                return cut
    return None


def find_outcome_filters(journal: Journal) -> set[Location]:
    """Return the masks on the outcome that scored rows went through, other than those reported as leaks."""
    found = set()
    for evaluation in _final_evaluations(journal.evaluations):
        trial = evaluation.trial
        outcome = {name for name in trial.fit.outcome if not name.startswith(WHOLE_TABLE)}
        masks = {cut for part in trial.rows for cut in part.cuts if cut.reads & outcome and not cut.drops_misfits}
        # Parting the classes and stacking them again is how a split is stratified by hand.
        is_stratifying = len(masks) > 1 and all(cut.by for cut in masks)
        is_reported = _thinned_class(trial) or of_kind(trial.lessons, "resampling")
        if evaluation.is_held_out and not is_stratifying and not is_reported:
            found |= {cut.location for cut in masks if cut.location}
    return found


def find_blind_spots(journal: Journal) -> set[Lesson]:
    """Return the calls into unknown code that were given training and scored rows together."""
    return {
        lesson
        for each in journal.evaluations
        for lesson in of_kind(each.trial.lessons | each.trial.fit.lessons, "unseen")
        if each.is_held_out and _saw_both_sides(lesson, each.trial)
    }


def _saw_both_sides(lesson: Lesson, trial: Trial) -> bool:
    # Rows that are aggregated become a new source, all of which was made from what the call returned.
    is_upstream = {part.source for part in lesson.rows}.isdisjoint(part.source for part in trial.rows | trial.fit.rows)
    return is_upstream or (overlap(lesson.rows, trial.rows) and overlap(lesson.rows, trial.fit.rows))


def _reported_winners(journal: Journal) -> Iterator[tuple[Lesson, Lesson]]:
    """Yield each choice that is shown together with a score that decided it."""
    scores = {each.order: each for each in of_kind(journal.reported, "score")}
    choices = of_kind(journal.reported, "tuning")
    extremes = Counter(each.among for each in choices)
    for choice in choices:
        shown = choice.among & scores.keys()
        # Whoever calls a function may hold test rows back, and a maximum beside a mean only states the spread.
        is_callers_affair = any(isinstance(part.source, Parameter) for part in choice.rows)
        is_spread = choice.among in journal.averaged and (journal.averaged[choice.among] or extremes[choice.among] > 1)
        if shown and not is_callers_affair and not is_spread:
            yield choice, scores[min(shown)]


def _is_stray(trial: Trial) -> bool:
    """A name that the script never defines may hold any rows, so a score on it clears nothing."""
    is_undefined = [all(isinstance(part.source, str) for part in rows) for rows in (trial.rows, trial.fit.rows)]
    return is_undefined == [True, False]


def _lessons(trial: Trial) -> Lessons:
    lessons = trial.lessons | trial.fit.lessons | ({trial.fit.choice} if trial.fit.choice else set())
    return lessons - of_kind(lessons, "score", "ranking", "unseen")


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


def _has_seen(lesson: Lesson, evaluation: Evaluation) -> bool:
    trial = evaluation.trial
    if not overlap(lesson.rows, trial.rows):
        return False
    if evaluation.is_training_score:
        return lesson.kind == "tuning"
    if lesson.what == RANDOM_THINNING:
        return lesson in trial.lessons  # it copies nothing, so it matters only if the scored rows were thinned
    if lesson.kind == "resampling":
        # Copies do harm only on both sides. A bootstrap of either side alone does none.
        is_drawn = lesson.what == COPYING
        return lesson in trial.fit.lessons and (lesson in trial.lessons or not is_drawn)
    return True


def _uses_outcome(lesson: Lesson, trial: Trial) -> bool:
    outcome = trial.fit.outcome
    scored_cuts = {cut for part in trial.rows for cut in part.cuts}
    is_by_class = any(cut.by & outcome and cut not in scored_cuts for part in lesson.rows for cut in part.cuts)
    return lesson.uses_outcome or is_by_class or bool(lesson.relates & outcome)
