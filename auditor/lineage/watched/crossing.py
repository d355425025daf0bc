"""Where the scored outcomes crossed into the model, and what kind of leak that is."""

from dataclasses import dataclass

import numpy as np

from auditor.inputs.traced_leak import LeakKind
from auditor.lineage.watched.blinding import Change, changed_columns
from auditor.lineage.watched.observation import Capture, Place, as_frame
from auditor.lineage.watched.program import Program
from auditor.lineage.watched.scores import Score
from auditor.watcher.capture import UNNAMED

_MAX_PLACES = 2
_ANOTHER_COLUMN = 0.3  # a column that keeps less of a correlation with its old self has been replaced
_FEW_COLUMNS = 0.5  # of all: with more of them tainted, leaving them out would say little about the model


@dataclass(frozen=True)
class Crossing:
    kind: LeakKind
    places: tuple[Place, ...]
    columns: tuple[str, ...] = ()  # whose values were made from the outcome
    are_few: bool = False
    is_early_stopping: bool = False


def crossing_of(change: Change, score: Score, capture: Capture, program: Program) -> Crossing:
    places, after = _first_differences(change, score, program), change.blinded.capture
    if _stops_on_scored_rows(score) and (after is None or not changed_columns(capture, after)):
        return Crossing("tuning", (score.fits[0].place,), is_early_stopping=True)
    if after is None or capture.training is None or after.training is None:
        return Crossing("preprocessing", places)
    if not np.array_equal(capture.training_ids, after.training_ids):
        return Crossing("resampling", places)
    columns = changed_columns(capture, after)
    if not columns:
        return Crossing("tuning", tuple(each for each in places if each != score.place) or (score.fits[0].place,))
    if capture.outcome is not None and capture.outcome.column in columns:
        places = (score.fits[0].place,)  # it was never taken out, so no line put it in
    elif _are_other_columns(capture, after, columns):
        return Crossing("selection", places)
    return Crossing("preprocessing", places, tuple(columns), len(columns) <= _FEW_COLUMNS * len(capture.training))


def _stops_on_scored_rows(score: Score) -> bool:
    return any(
        fit.stopped_on is not None and np.isin(fit.stopped_on, score.evaluations[0].ids).any() for fit in score.fits
    )


def _are_other_columns(before: Capture, after: Capture, changed: list[str]) -> bool:
    """An array's columns have no names, so there a new choice shows as values that bear no likeness to the old."""
    old, new = as_frame(before.training or []), as_frame(after.training or [])
    if list(old.columns) != list(new.columns):
        return True
    if not all(name.startswith(UNNAMED) and old[name].dtype.kind in "biuf" for name in changed):
        return False
    likeness = old[changed].astype(float).corrwith(new[changed].astype(float))
    has_moved = any(new[name].equals(old[other]) for name in changed[:20] for other in changed[:20])
    return has_moved or bool(likeness.abs().median() < _ANOTHER_COLUMN)


def _first_differences(change: Change, score: Score, program: Program) -> tuple[Place, ...]:
    """Return the first lines whose values differ between the two runs, and that the score depends on."""
    control = {key: digest for key, _, digest in change.control.digests}
    main = score.evaluations[0].statement
    needed = program.needed_by(main.cell, main.line)
    differing = dict.fromkeys(
        place for key, place, digest in change.blinded.digests if control.get(key, digest) != digest
    )
    reaching = [
        place
        for place in differing
        if place.file != main.file or any(each.holds(place.cell, place.line) for each in needed)
    ]
    # A lag differs too, but it holds only earlier outcomes.
    reaching.sort(key=lambda place: place.file == main.file and ".shift(" in program.line(place.cell, place.line))
    return tuple(reaching[:_MAX_PLACES])
