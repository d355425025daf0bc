"""Deciding which lessons reached a score that the script offers as its result."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from auditor.evidence.script.journal import Evaluation, Journal
from auditor.evidence.script.rows import Parameter, Rows, covers, overlap
from auditor.evidence.script.values import COPYING, Lesson, Lessons, Trial, of_kind
from auditor.record import Location


class Breach(NamedTuple):
    lesson: Lesson
    scored_at: Location
    uses_outcome: bool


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
            lesson.among and lesson.what for lesson in of_kind(self._proven, "tuning")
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
                yield Breach(lesson, evaluation.location, _uses_outcome(lesson, evaluation.trial))


def find_blind_spots(journal: Journal) -> set[Lesson]:
    """Return the calls into other files that were given training and scored rows together."""
    return {
        lesson
        for each in journal.evaluations
        for lesson in of_kind(each.trial.lessons, "unseen")
        if each.is_held_out and overlap(lesson.rows, each.trial.rows) and overlap(lesson.rows, each.trial.fit.rows)
    }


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
