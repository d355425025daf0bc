"""The experiment: give the scored rows other outcomes, run again, and see whether their predictions change."""

from dataclasses import dataclass

import numpy as np

from auditor.detection import Clear, Detection, Found, NotAssessed
from auditor.lineage.watched.observation import Capture, Evaluation, Observation, OutcomeColumn, as_frame
from auditor.lineage.watched.readings import Reading, coded
from auditor.lineage.watched.scores import repeats_of
from auditor.lineage.watched.session import Replays, Session
from auditor.stats.types import Array
from auditor.tasks.predictions import Predictions, joined
from auditor.watcher.rows import ROWS_PER_TABLE

_MIN_CHANGED = 5  # fewer changed outcomes could move no choice that was made on all rows
_PARTS_OF_A_HOLDOUT, _MAX_FOLDS = 4, 10
_TOLERANCE = 1e-6  # sums in another order, as a share of the predictions' spread
_LAGS = {"shift", "rolling", "diff", "pct_change", "expanding", "ewm"}


@dataclass(frozen=True, eq=False)
class Change:
    """A run in which the predictions changed, and its control, in which they did not."""

    blinded: Observation
    control: Observation
    replays: Replays


@dataclass(frozen=True, eq=False)
class Proof:
    detection: Detection[Change]
    rows: int = 0  # that were blinded
    differing: frozenset[str] = frozenset()  # the steps that would have kept other rows


class Blinding:
    """`is_clean` marks the scored rows that no fit had learned from. With none, only its inputs are compared."""

    def __init__(self, session: Session, reading: Reading, capture: Capture, is_clean: Array) -> None:
        self._session, self._reading, self._capture = session, reading, capture
        self._first = reading.score.evaluations[0]
        self._is_clean = is_clean[: len(self._first.truth)]
        self._rng = np.random.default_rng(session.options.seed)

    @property
    def _column(self) -> OutcomeColumn:
        assert self._capture.outcome is not None
        return self._capture.outcome

    def proof(self) -> Proof:
        first = self._first
        if first.ids is None:
            return Proof(NotAssessed("The scored rows could not be traced back to a table that the script reads."))
        if self._capture.outcome is None:
            return Proof(NotAssessed("No column of the table gives the scored rows their outcome. Try --target."))
        positions = self._positions()
        donors = positions[_derangement(self._reading.truths[0][positions], self._rng)]
        if (first.truth[positions] != first.truth[donors]).sum() < _MIN_CHANGED:
            return Proof(NotAssessed("Too few rows are scored together for a shuffle of their outcomes to show."))
        blinded = self._run("Shuffling the scored outcomes", first, positions, first.ids[donors], "all")
        detection = self._judged(blinded, positions, donors, "all")
        # A step that picks rows by their outcome hides what is then done to each class, unless it is left free.
        if isinstance(detection, Clear) and blinded.differing:
            free = self._run("Shuffling the scored outcomes", first, positions, first.ids[donors], "splits")
            if self._has_same_rows(free):
                detection = self._judged(free, positions, donors, "splits")
        if isinstance(detection, Clear):
            detection = self._confirmed(positions)
        return Proof(detection, len(positions), frozenset(blinded.differing))

    def _positions(self) -> Array:
        """Return the rows of the first evaluation to blind: those of one fit, or a fifth where none is held out."""
        first = self._first
        # A coding of labels in order of appearance must stay as it is, so a table's first row does.
        is_free = (first.ids >= 0) & (first.ids % ROWS_PER_TABLE > 0)
        if not self._is_clean.any():
            return np.flatnonzero(is_free & (self._rng.random(len(first.ids)) < 0.2))
        if len(first.parts) > 1:
            is_free &= np.isin(np.arange(len(is_free)), first.parts[0].positions)
        return np.flatnonzero(is_free & self._is_clean)

    def _run(
        self, label: str, at: Evaluation, positions: Array, donors: Array, replays: Replays, *, reuses_fits: bool = True
    ) -> Observation:
        column = self._column
        own = dict(zip(column.ids.tolist(), column.ids_in_its_table.tolist(), strict=True))
        ids, donors = (np.array([own[each] for each in side.tolist()], int) for side in (at.ids[positions], donors))
        return self._session.replay(label, at.key, column.column, ids, donors, replays, reuses_fits=reuses_fits)

    def _has_same_rows(self, run: Observation) -> bool:
        again = _evaluation_in(run, self._first)
        return (
            again is not None
            and run.capture is not None
            and _same(run.capture.training_ids, self._capture.training_ids)
        )

    def _is_unchanged(self, run: Observation, positions: Array) -> bool:
        if not self._is_clean.any():
            return run.capture is not None and not changed_columns(self._capture, run.capture)
        again = _evaluation_in(run, self._first)
        pairs = zip(self._first.predicted, again.predicted if again else [], strict=False)
        return again is not None and all(_same(old[positions], new[positions]) for old, new in pairs)

    def _judged(self, blinded: Observation, positions: Array, donors: Array, replays: Replays) -> Detection[Change]:
        first = self._first
        if (again := _evaluation_in(blinded, first)) is None:
            return NotAssessed("With the outcomes shuffled, the script did not reach a score on the same rows.")
        if not _same(again.truth[positions], first.truth[donors]):
            return NotAssessed("The shuffled outcomes did not arrive at the rows that they were given to.")
        if self._is_unchanged(blinded, positions):
            return Clear()
        control = self._run("Running a control", first, positions, first.ids[positions], replays, reuses_fits=False)
        if not self._is_unchanged(control, positions):
            return NotAssessed("The script gives other predictions each time, even with its seeds fixed.")
        if self._uses_only_earlier_outcomes(positions, replays):
            return NotAssessed("Later rows' predictors hold earlier scored outcomes, as the lags of a forecast do.")
        return Found(Change(blinded, control, replays))

    def _uses_only_earlier_outcomes(self, positions: Array, replays: Replays) -> bool:
        """Return whether shuffling the later half leaves every prediction up to its first row as it was."""
        if not self._session.program.calls_any(_LAGS):
            return False
        first, half = self._first, len(positions) // 2
        later = positions[half:]
        donors = first.ids[later[_derangement(self._reading.truths[0][later], self._rng)]]
        return self._is_unchanged(self._run("Testing for lags", first, later, donors, replays), positions[: half + 1])

    def _confirmed(self, positions: Array) -> Detection[Change]:
        """Unchanged predictions clear only a model that this run has learned, on rows that it held out."""
        if not self._is_clean.any():
            return NotAssessed("The claim is not a score on held-out rows, so there are none to blind.")
        if self._reading.score.fits:
            return Clear()
        column = self._column
        ids = column.table * ROWS_PER_TABLE + np.arange(len(column.levels))
        label, donors = "Shuffling every outcome", self._rng.permutation(ids)
        run = self._session.replay(label, self._first.key, column.column, ids, donors, "all", reuses_fits=False)
        if self._is_unchanged(run, positions) or _evaluation_in(run, self._first) is None:
            return NotAssessed("No outcome at all moves the predictions, so the model may have been fitted elsewhere.")
        return Clear()

    def blinded_predictions(self, replays: Replays) -> list[tuple[Array, Predictions]] | None:
        """Return each fold's ids and predictions, from a run in which its outcomes were drawn afresh."""
        score, folds = self._reading.score, []
        for evaluation in score.evaluations[: min(_MAX_FOLDS, len(repeats_of(score.seen, score.numbers)[0]))]:
            ids, pieces = [], []
            for positions in self._parts(evaluation):
                donors = self._rng.choice(self._column.ids, len(positions))
                run = self._run("Scoring with the outcomes hidden", evaluation, positions, donors, replays)
                again = _evaluation_in(run, evaluation)
                if again is None or (predictions := coded(again.predicted, self._reading.outcome)) is None:
                    return None
                ids.append(evaluation.ids[positions])
                pieces.append(predictions.at(positions))
            folds.append((np.concatenate(ids), joined(pieces)))
        return folds

    def _parts(self, evaluation: Evaluation) -> list[Array]:
        """False outcomes harm whatever learns from them, so only part of a holdout has them at a time."""
        if len(self._reading.score.numbers) > 1:
            return [np.arange(len(evaluation.ids))]
        if 1 < len(evaluation.parts) <= _MAX_FOLDS:
            return [part.positions for part in evaluation.parts]
        return np.array_split(self._rng.permutation(np.flatnonzero(self._is_clean)), _PARTS_OF_A_HOLDOUT)


def _derangement(truth: Array, rng: np.random.Generator) -> Array:
    """Return a permutation that changes as many outcomes as can be, and keeps their counts and mean."""
    order = rng.permutation(len(truth))
    if truth.dtype.kind == "f" or not len(truth):
        return order
    order = order[np.argsort(truth[order], kind="stable")]
    donors = np.empty(len(truth), int)
    donors[order] = np.roll(order, np.bincount(truth).max())
    return donors


def _evaluation_in(run: Observation, first: Evaluation) -> Evaluation | None:
    """Return a later run's evaluation of the same rows, or None if it has none."""
    if run.found_score is None:
        return None
    again = run.evaluations[run.found_score]
    if _same(again.ids, first.ids) and [each.shape for each in again.predicted] == [
        each.shape for each in first.predicted
    ]:
        return again
    return None


def _same(first: Array | None, second: Array | None) -> bool:
    if first is None or second is None or first.shape != second.shape:
        return first is second
    if first.dtype.kind == "f" and second.dtype.kind == "f":
        spread = np.nanstd(first) if np.isfinite(first).any() else 0
        return bool(np.allclose(first, second, rtol=1e-9, atol=_TOLERANCE * spread, equal_nan=True))
    return bool(np.array_equal(first, second))


def changed_columns(before: Capture, after: Capture) -> list[str]:
    """Return the model's columns whose values differ between two runs, or that only one of the runs has."""
    changed: dict[str, None] = {}
    for old, new in ((before.training, after.training), (before.scored, after.scored)):
        first, second = as_frame(old or []), as_frame(new or [])
        for name in first.columns.union(second.columns, sort=False):
            if name not in first or name not in second:
                changed[name] = None
            elif first[name].dtype.kind != "f":
                changed |= {} if first[name].equals(second[name]) else {name: None}
            elif not _same(first[name].to_numpy(), second[name].to_numpy()):
                changed[name] = None
    return list(changed)
