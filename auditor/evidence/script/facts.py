"""What reading a script establishes."""

from dataclasses import dataclass
from typing import Literal

from auditor.record import Location

LeakKind = Literal["selection", "preprocessing", "resampling", "tuning"]


@dataclass(frozen=True)
class Leak:
    """Something that learned from rows which are later scored."""

    check: LeakKind
    summary: str
    locations: tuple[Location, ...]  # where it learned, then where the rows were scored
    remedy: str
    snippet: str
    uses_outcome: bool


@dataclass(frozen=True)
class StatedSplit:
    """A `train_test_split` whose test rows are scored. What the script does not state plainly is None."""

    test_size: float | None
    seed: int | None
    stratified: bool
    shuffled: bool
    location: Location


@dataclass(frozen=True)
class ScriptFacts:
    leaks: tuple[Leak, ...]
    splits: tuple[StatedSplit, ...]
    scores_a_holdout: bool
    cross_validates: bool
    unread: tuple[str, ...]  # one sentence for each part that could not be parsed or followed

    @property
    def is_understood(self) -> bool:
        """Only then does the absence of a leak mean anything."""
        return (self.scores_a_holdout or self.cross_validates) and not self.unread
