"""All that is known of one run."""

from __future__ import annotations

import contextlib
import pickle
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .rows import UNKNOWN, Registry, Rows, Site, Step

_MAX_REMEMBERED = 5000  # steps and random states: far more than lie on the way to any one score


class Finished(BaseException):
    """The run has reached the score that it was started for."""


@dataclass(eq=False)
class Fit:
    number: int
    site: Site
    name: str
    rows: Rows | None
    features: Any = None
    labels: Any = None
    is_supervised: bool = False
    is_selector: bool = False
    settings: dict[str, str] = field(default_factory=dict)
    search: dict[str, Any] | None = None
    model: bytes | None = None  # pickled when it first predicts, or unfitted for a cross-validation
    is_fold: bool = False
    stopped_on: Any = None  # the ids of the rows that it was given to watch
    has_extras: bool = False  # it was given weights, rows to stop on, or other keywords


@dataclass(eq=False)
class Prediction:
    fit: Fit | None
    rows: Rows | None
    features: Any = None  # for a fold, the rows of the whole table


@dataclass(eq=False)
class Evaluation:
    """Predictions that were set against the truth."""

    key: str
    site: Site
    rows: Rows | None
    truth: Any
    predicted: list[Any]  # calls, scores or both
    reported: dict[str, float]  # by the name of the function or scorer
    truth_name: str | None = None
    batch: str | None = None  # the same for the folds of one cross-validation
    statement: dict[str, Any] | None = None  # the main file's, that was running
    is_swapped: bool = False  # the metric was given the predictions as its truth
    search: Fit | None = None  # in place of predictions: a search's best inner score


@dataclass
class Baseline:
    """What a later run needs of the first, to repeat all that was random in it."""

    steps: dict[str, tuple[Any, list[Any], bool]] = field(default_factory=dict)
    random_states: dict[str, Any] = field(default_factory=dict)
    fits: dict[str, tuple[str, bytes]] = field(default_factory=dict)


class Watch:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job, self.registry = job, Registry()
        self.sites: list[Site] = []
        self.operands: list[tuple[Any, Rows]] = []  # of the expressions that are being evaluated
        self.is_inside = False  # a library is running, and what it asks of the author's code is its own affair
        self.tables: list[Any] = []
        self.written: dict[str, Rows] = {}
        self.saved_fits: dict[str, Fit] = {}
        self.held: dict[int, tuple[Any, Any, Any]] = {}  # a booster's data set, with its predictors and outcome
        self.links: list[tuple[Any, Any]] = []  # ids in two tables that were joined row by row
        self.steps: list[Step] = []
        self.fits: list[Fit] = []
        self.fit_of: dict[int, tuple[Any, Fit]] = {}
        self.predictions: list[Prediction] = []
        self.evaluations: list[Evaluation] = []
        self.found_score: int | None = None
        self.differing: dict[str, None] = {}  # the replayed steps that would have chosen other rows
        self.digests: list[tuple[str, dict[str, Any], str]] = []
        self.outcomes: dict[int, Any] = {}  # for each table, the rank of each row's outcome as this run has it
        self.files: dict[str, None] = {}
        self.notices: dict[str, None] = {}
        self.failures: list[dict[str, Any]] = []
        self.printed: list[tuple[int | None, int, str]] = []
        self.cell: int | None = None
        self.statement: dict[str, Any] = {}
        self.kept_bytes = 0
        self._made_up = UNKNOWN
        self.baseline_file = Path(job["results"], "baseline.pickle")
        self.is_replay = bool(job.get("replays"))
        self.baseline: Baseline = pickle.loads(self.baseline_file.read_bytes()) if self.is_replay else Baseline()

    def new_ids(self, count: int) -> Any:
        self._made_up -= count
        return np.arange(self._made_up, self._made_up + count)

    def add_step(self, step: Step) -> frozenset[Step]:
        if len(self.steps) < _MAX_REMEMBERED:
            self.steps.append(step)
        return frozenset([step])

    def add_evaluation(self, evaluation: Evaluation) -> None:
        evaluation.statement = self.statement
        self.evaluations.append(evaluation)
        wanted = self.job.get("stop_at")
        # Other outcomes may take the script round its loops another number of times.
        if wanted and evaluation.key.partition("#")[0] == wanted.partition("#")[0]:
            self.found_score = len(self.evaluations) - 1
        if evaluation.key == wanted:
            raise Finished

    @contextlib.contextmanager
    def in_library(self, key: str) -> Iterator[None]:
        """A replay enters and leaves the call with the global random state that the first run had."""
        self._settle_randomness(f"before {key}")
        was_inside, self.is_inside = self.is_inside, True
        try:
            yield
        finally:
            self.is_inside = was_inside
        self._settle_randomness(f"after {key}")

    def _settle_randomness(self, key: str) -> None:
        states = self.baseline.random_states
        if self.is_replay and key in states:
            np.random.set_state(states[key][0])
            random.setstate(states[key][1])
        elif not self.is_replay and len(states) < _MAX_REMEMBERED:
            states[key] = np.random.get_state(), random.getstate()
