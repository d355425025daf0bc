"""Sets of rows, known only by their source and by the cuts that led to them."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from auditor.record import Location

_MAX_PARTS = 32
_MAX_CUTS = 24


class Cut(NamedTuple):
    """One side of a division of the rows. Cuts with the same key and different sides share no row."""

    key: Hashable
    side: bool
    is_random: bool = False
    by: frozenset[str] = frozenset()  # the columns of a mask that picks one class
    reads: frozenset[str] = frozenset()  # the columns whose values a mask compares
    drops_misfits: bool = False  # the mask compares predictions with the truth
    location: Location | None = None

    def other_side(self) -> "Cut":
        return self._replace(side=not self.side)


class Parameter(NamedTuple):
    """The source of rows given to a function that the script never calls."""

    number: int


class Unseen(NamedTuple):
    """The source of rows that code out of sight has loaded, and may have worked on."""

    function: str
    location: Location
    number: int


class Stack(NamedTuple):
    """The source of rows from separate files, once they are stacked."""

    number: int


class Part(NamedTuple):
    source: Hashable
    cuts: tuple[Cut, ...] = ()

    def covers(self, other: "Part") -> bool:
        return self.source == other.source and set(self.cuts) <= set(other.cuts)

    def overlaps(self, other: "Part") -> bool:
        """Say yes only when sure: a random cut runs across every other, but two masks may never meet."""
        if self.source != other.source or any(cut.other_side() in other.cuts for cut in self.cuts):
            return False
        mine, theirs = set(self.cuts), set(other.cuts)
        return all(cut.is_random for cut in mine - theirs) or all(cut.is_random for cut in theirs - mine)


Rows = frozenset[Part]


def overlap(first: Rows, second: Rows) -> bool:
    return any(one.overlaps(other) for one in first for other in second)


def covers(whole: Rows, some: Rows) -> bool:
    return all(any(outer.covers(inner) for outer in whole) for inner in some)


def narrowed(rows: Rows, cuts: Iterable[Cut]) -> Rows:
    added = tuple(cuts)
    return frozenset(Part(part.source, tuple(dict.fromkeys(part.cuts + added))[-_MAX_CUTS:]) for part in rows)


def shared_cuts(rows: Rows) -> tuple[Cut, ...]:
    """Return the cuts that every part went through, oldest first."""
    shortest = min((part.cuts for part in rows), key=len, default=())
    return tuple(cut for cut in shortest if all(cut in part.cuts for part in rows))


def united(groups: Iterable[Rows]) -> Rows:
    parts: Rows = frozenset().union(*groups)
    if len(parts) <= _MAX_PARTS:
        return parts
    # Cutting and stacking in a loop would otherwise double the parts each time.
    cuts = shared_cuts(parts)
    return frozenset(Part(source, cuts) for source in sorted({part.source for part in parts}, key=repr)[:_MAX_PARTS])
