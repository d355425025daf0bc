"""A whole run of the script, the score that is audited in it, and what lies behind that score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.inputs.claim import Claim, metric_name
from auditor.lineage.watched.observation import Capture, Failure, Observation, Step
from auditor.lineage.watched.presented import Shown, claimed_score, presented_result, printed_scores
from auditor.lineage.watched.program import Program
from auditor.lineage.watched.readings import Reading, read
from auditor.lineage.watched.scores import Score, scores_of
from auditor.lineage.watched.session import Session
from auditor.privacy import without_cells
from auditor.stats.draws import ScoreDistribution
from auditor.stats.types import Array
from auditor.wording import without_folders

_MIN_CLEAN_ROWS = 20  # of a score that is partly on training rows, to score the rest alone
_MAX_SEEDS, _SEEDS_TO_JUDGE, _USUAL_Z = 10, 3, 1.5


@dataclass(frozen=True, eq=False)
class Baseline:
    reading: Reading
    capture: Capture
    scores: list[Score]

    @property
    def score(self) -> Score:
        return self.reading.score

    @cached_property
    def ids(self) -> Array:
        """The scored rows' ids. Where they were lost, each row has a number of its own."""
        if self.score.ids is None:
            return np.arange(len(self.reading.outcome.truth))
        return self.score.ids

    @cached_property
    def is_clean(self) -> Array:
        """For each scored row, whether it is a real one that its model had not learned from."""
        is_clean = ~self.score.was_fitted_on & (self.ids >= 0)
        if self.score.is_inner or (not is_clean.all() and is_clean.sum() < _MIN_CLEAN_ROWS):
            return np.zeros(len(is_clean), bool)
        return is_clean


def first_baseline(session: Session, claim_text: str | None) -> tuple[Baseline, Claim, list[Shown]]:
    """Run the script, and return its audited score, the claim about that, and every score that it printed."""
    seen, positive = session.baseline("Running the script"), session.options.positive
    scores = scores_of(seen)
    shown = printed_scores(scores, seen, session.script, positive)
    if claim_text is None:
        chosen = presented_result(scores, shown, positive)
    else:
        chosen = claimed_score(scores, shown, claim_text, positive)
    if chosen is None:
        raise _no_score(session, seen, bool(scores), claim_text)
    reading, claim = chosen
    _refuse_needed_failure(session, reading, is_the_claim=reading.gives(claim))
    return Baseline(reading, session.capture(reading.score.numbers), scores), claim, shown


def failure_text(failure: Failure, program: Program) -> str:
    place = f"Line {failure.line}" if failure.cell is None else f"Cell {failure.cell}, line {failure.line}"
    if failure.is_about_code:
        message = without_folders(failure.message)
    else:
        message = without_cells(failure.message, pd.DataFrame(columns=program.names()))
    if failure.is_ours:
        return f"{place} could not be followed, which is a bug in auditor ({failure.error}: {message.rstrip('.')})."
    return f"{place} failed with {failure.error}: {message.rstrip('.')}."


def _no_score(session: Session, seen: Observation, has_scores: bool, claim_text: str | None) -> InputError:
    name = session.project.shown
    if seen.failures:
        # A plot or a foreign import often fails harmlessly, so the cause is sought among what a failed fit needs.
        fits = (each for each in seen.failures if session.program.fits_a_model_at(each.cell, each.line))
        stopped = next(fits, seen.failures[-1])
        needed = session.program.needed_by(stopped.cell, stopped.line)
        cause = next(
            each for each in seen.failures if any(one.holds(each.cell, each.line) for one in needed) or not needed
        )
        return InputError(f"{name} did not reach a score. {failure_text(cause, session.program)}{_hint(cause)}")
    if has_scores and claim_text is not None:
        return InputError(
            f"None of the predictions that {name} scores can give a {metric_name(claim_text)}. Check --claim."
        )
    return InputError(f"{name} ran, but set no predictions against the truth. Give the file that scores the model.")


def _hint(failure: Failure) -> str:
    if failure.may_need_other_libraries:
        return " If it needs other libraries, give the author's environment with --python."
    return ""


def _refuse_needed_failure(session: Session, reading: Reading, *, is_the_claim: bool) -> None:
    """A score that follows a failure which it depends on is not the author's. Nor is a stand-in for one that failed."""
    score, program = reading.score, session.program
    main = score.evaluations[-1].statement
    needed = program.needed_by(main.cell, main.line)
    for failure in score.seen.failures:
        is_needed = failure.evaluations <= score.numbers[-1] and any(
            each.holds(failure.cell, failure.line) for each in needed
        )
        if is_needed or (not is_the_claim and program.fits_a_model_at(failure.cell, failure.line)):
            raise InputError(
                f"{session.project.shown} did not reach its score. {failure_text(failure, program)}{_hint(failure)}"
            )


def _same_score_in(seen: Observation, like: Reading) -> Reading | None:
    numbers = {each.key: number for number, each in enumerate(seen.evaluations)}
    if not all(each.key in numbers for each in like.score.evaluations):
        return None
    score = Score(seen, tuple(numbers[each.key] for each in like.score.evaluations))
    return read(score, like.metric.name, like.outcome.event_name)


def with_every_row_kept(session: Session, first: Baseline, steps: list[Step]) -> Baseline | None:
    """Return the baseline of a run in which these steps do nothing, or None if it does not reach the score."""
    if not all(step.can_be_undone for step in steps):
        return None
    seen = session.baseline("Running the script without the leak", [step.key for step in steps])
    reading = _same_score_in(seen, first.reading)
    if reading is None or len(seen.failures) > len(first.score.seen.failures):
        session.dismiss()
        return None
    return Baseline(reading, session.capture(reading.score.numbers), scores_of(seen))


def scores_with_other_seeds(session: Session, reading: Reading, claim: Claim) -> tuple[float, ...]:
    """Return the script's scores, its first included, until they show whether the claim is among them.

    It is empty if the script fixes its own seeds.
    """
    values, first = [reading.value], reading.score.evaluations[0]
    for offset in range(1, _MAX_SEEDS):
        again = _same_score_in(session.with_seed(session.options.seed + offset), reading)
        if again is None:
            break
        own = again.score.evaluations[0]
        if offset == 1 and again.value == reading.value and np.array_equal(own.ids, first.ids):
            break
        values.append(again.value)
        is_usual = len(values) >= _SEEDS_TO_JUDGE and abs(ScoreDistribution(tuple(values)).z(claim.value)) <= _USUAL_Z
        if is_usual or min(values) <= claim.value <= max(values):
            break
    return tuple(values) if len(values) > 1 else ()
