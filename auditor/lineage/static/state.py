"""What a script was seen to score and to report, in order."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import combinations, count
from typing import Any, NamedTuple

from auditor.lineage.facts import Construction, StatedSplit
from auditor.lineage.static.rows import Cut, Part, Rows, covers, overlap, united
from auditor.lineage.static.values import (
    BEST_SPLIT,
    WHOLE_TABLE,
    Fit,
    Taint,
    Taints,
    Trial,
    Value,
    combine,
    of_kind,
    taints_in,
)
from auditor.record import Location

UNSEEN_KEYWORDS = "**"
MAX_SCORED_SETS = 1_000
_MAX_ROW_SETS = 20


class OutOfStepsError(Exception):
    """The script takes more steps to follow than any real one does."""


class Evaluation(NamedTuple):
    trial: Trial
    location: Location
    order: int
    metric: str = ""

    @property
    def is_training_score(self) -> bool:
        scored, trained = self.trial.rows, self.trial.fit.rows
        if self.trial.is_cross_validated:
            return False
        return covers(scored, trained) or (overlap(scored, trained) and _random_cuts(scored) <= _random_cuts(trained))

    @property
    def is_held_out(self) -> bool:
        return self.trial.is_cross_validated or not overlap(self.trial.rows, self.trial.fit.rows)


def _random_cuts(rows: Rows) -> set[Cut]:
    return {cut for part in rows for cut in part.cuts if cut.is_random}


def _are_rivals(scores: Taints) -> bool:
    """Several measures of one fit are not candidates, and nor are scores on rows that never meet."""
    fits, measures = {each.among for each in scores}, {(each.location, each.what, each.rows) for each in scores}
    if len(fits) == 1 and all(fits) and len(measures) == len(scores) > 1:
        return False
    row_sets = list(dict.fromkeys(each.rows for each in sorted(scores, key=lambda each: each.order)))
    return all(overlap(*pair) for pair in combinations(row_sets[:_MAX_ROW_SETS], 2))


@dataclass
class AnalysisState:
    evaluations: list[Evaluation] = field(default_factory=list)
    search_scores: dict[int, Evaluation] = field(default_factory=dict)  # they count only if they are reported
    splits: dict[Cut, StatedSplit] = field(default_factory=dict)
    folds: set[Cut] = field(default_factory=set)
    reported: set[Taint] = field(default_factory=set)
    averaged: dict[frozenset[int], bool] = field(default_factory=dict)  # True where the rows differ between them
    constructions: dict[Construction, None] = field(default_factory=dict)
    files: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    loaders: set[str] = field(default_factory=set)
    changes_settings: bool = False
    has_unknown_names: bool = False  # it imports * from a module that is not a familiar one
    unread: set[tuple[str, Location]] = field(default_factory=set)  # calls that run code which cannot be seen
    _unnamed_sources: dict[Value, int] = field(default_factory=dict)
    _merged: dict[int, frozenset[int]] = field(default_factory=dict)
    turn_began: int | None = None  # when the innermost loop took its present item
    _scored_rows: set[Rows] = field(default_factory=set)
    _clock: "count[int]" = field(default_factory=lambda: count(1))

    def tick(self) -> int:
        return next(self._clock)

    def new_source(self, source: Hashable = None) -> Value:
        source = source or self.tick()
        return Value("data", rows=frozenset({Part(source)}), origins=frozenset({f"{WHOLE_TABLE}{source}"}))

    def as_table(self, value: Value) -> Value:
        """An aggregate that is split or fitted is a table in its own right, with rows of its own."""
        table = combine(value)
        if table.rows:
            return table
        aggregates = of_kind(table.taints, "statistic")
        known_as = min((taint.order for taint in aggregates), default=0) or value.name
        source = self.new_source(known_as or self._unnamed_sources.setdefault(value, self.tick()))
        return source.copy_with(taints=table.taints - aggregates, origins=table.origins or source.origins)

    def is_folded(self, trial: Trial) -> bool:
        return trial.is_cross_validated or bool(self.folds & _random_cuts(trial.rows))

    def collected(self, item: Value) -> Value:
        """An image or a window that a loop scales by its own statistics learns nothing from the other items."""
        own = {
            taint
            for taint in of_kind(item.taints, "statistic")
            if self.turn_began and taint.order > self.turn_began and taint.rows == item.rows and not taint.relates
        }
        if own:
            return item.copy_with(taints=item.taints - own)
        return item

    def holds_a_fold(self, value: Value) -> bool:
        """Return whether the value is one fold's training and test rows, as a hand-written splitter gives them."""
        cuts = _random_cuts(combine(value).rows)
        return bool(value.items) and any(cut.other_side() in cuts for cut in cuts & self.folds)

    def new_score(self, rows: Rows, location: Location, metric: str = "", fits: Iterable[Fit] = ()) -> Taint:
        return Taint("score", metric, rows, location, order=self.tick(), among=frozenset(fit.order for fit in fits))

    def score(self, predictions: Value, location: Location, metric: str = "", *, candidates: int = 1) -> Value:
        """Record that predictions were scored. A curve is several candidate scores at once."""
        choices = of_kind(predictions.taints, "tuning")
        order = self.tick()
        made = [
            Evaluation(trial._replace(taints=trial.taints | choices), location, order, metric)
            for trial in predictions.trials
        ]
        self.evaluations += made
        self._scored_rows.update(each.trial.rows for each in made)
        if len(self._scored_rows) > MAX_SCORED_SETS:  # judging compares every pair of them
            raise OutOfStepsError
        rows = united(each.trial.rows for each in made if not each.is_training_score)
        fits = [trial.fit for trial in predictions.trials]
        return Value(
            taints=frozenset(self.new_score(rows, location, metric, fits) for _ in range(candidates if rows else 0))
        )

    def choice(self, taints: Taints, location: Location, *, least: int = 2) -> Taints:
        """Return the choice that comparing these scores makes. One score alone leaves nothing to choose."""
        scores = of_kind(taints, "score")
        if len(scores) < least or not _are_rivals(scores):
            return frozenset()
        rows, among = united(each.rows for each in scores), frozenset(each.order for each in scores)
        among = among.union(*(self._merged.get(order, ()) for order in among))
        what = ""
        if len({frozenset(_random_cuts(each.rows)) for each in scores}) > 1:
            what = BEST_SPLIT
        return frozenset({Taint("tuning", what, rows, location, True, order=self.tick(), among=among)})

    def average(self, taints: Taints) -> Taints:
        """Merge scores into one, so that an average over repeats is not mistaken for a set of candidates."""
        scores = of_kind(taints, "score")
        if len(scores) < 2 or of_kind(taints, "tuning"):
            return taints
        self.averaged[frozenset(each.order for each in scores)] = len({each.rows for each in scores}) > 1
        latest = max(scores, key=lambda each: each.order)
        mean = self.new_score(united(each.rows for each in scores), latest.location)
        self._merged[mean.order] = frozenset(each.order for each in scores)
        return taints - scores | {mean}

    def report(self, *values: Value) -> None:
        self.reported |= of_kind(taints_in(*values), "score", "tuning")


@dataclass
class Call:
    """A call to code that the script does not define."""

    name: str
    positional: list[Value]
    keywords: dict[str, Value]
    location: Location
    state: AnalysisState
    conditions: Taints = frozenset()

    @property
    def arguments(self) -> list[Value]:
        return [*self.positional, *self.keywords.values()]

    def argument(self, place: int | None, *names: str) -> Value | None:
        if place is not None and place < len(self.positional):
            return self.positional[place]
        return next((self.keywords[name] for name in names if name in self.keywords), None)

    def given(self, place: int | None, *names: str) -> Value | None:
        """Like `argument`, but an explicit None counts as absent."""
        value = self.argument(place, *names)
        if value and value.constant is not None:
            return value
        return None

    def setting(self, name: str, default: Any = None, place: int | None = None) -> Any:
        value = self.argument(place, name)
        if value:
            return value.constant
        return default
