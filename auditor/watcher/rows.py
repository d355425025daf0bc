"""Which rows of which table a value holds. This is kept beside the value, which is never changed."""

from __future__ import annotations

import sys
import weakref
from dataclasses import dataclass, field
from typing import Any

import numpy as np

# A row's id is its table's number times this, plus its position. Made-up rows count down from below UNKNOWN.
ROWS_PER_TABLE, UNKNOWN = 2**32, -1
_MAX_LISTS = 500  # a list cannot be weakly referenced, so only the latest are kept alive


@dataclass(eq=False)
class Site:
    """An expression in the author's code."""

    file: str
    cell: int | None
    line: int
    key: str
    name: str  # of the function or attribute, or else the kind of expression
    is_nested: bool = False  # a larger expression uses its value
    is_discarded: bool = False  # it is a whole statement, and its value is not shown
    runs: int = 0
    digests: int = 0

    def next_key(self) -> str:
        """Return a name for this execution, which the same execution has in every run."""
        self.runs += 1
        return f"{self.key}#{self.runs}"

    def place(self) -> dict[str, Any]:
        return {"file": self.file, "cell": self.cell, "line": self.line}


@dataclass(eq=False)
class Step:
    """An operation that dropped, reordered, copied or made up rows."""

    key: str
    site: Site
    name: str
    before: Any
    after: Any
    parts: list[Any] | None = None  # positions in `before`, for a step that can be replayed
    is_library: bool = False  # a splitter's, which is always replayed


@dataclass(frozen=True, eq=False)
class Rows:
    ids: Any
    names: tuple[str, ...] | None = None  # of the columns, also once they have become an array
    predictions: frozenset[int] = frozenset()  # the calls of `predict` that it was computed from
    transforms: frozenset[int] = frozenset()  # the fits of the transformers that it went through
    steps: frozenset[Step] = field(default_factory=frozenset)


def is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, (pandas.DataFrame, pandas.Series))


def length_of(value: Any) -> int | None:
    """Return the number of rows of an array, table or list, or None for anything else."""
    if type(value) is list:
        return len(value)
    if not hasattr(type(value), "shape") and not hasattr(type(value), "toarray"):
        return None
    shape = value.shape
    return shape[0] if isinstance(shape, tuple) and shape and isinstance(shape[0], int) else None


def take(value: Any, positions: Any) -> Any:
    if is_pandas(value):
        return value.take(positions)
    if isinstance(value, (list, range)):
        return [value[each] for each in positions]
    if hasattr(value, "tocsr"):
        return value.tocsr()[positions]
    return value[positions]


def positions_in(ids: Any, wanted: Any) -> Any:
    """Return where each wanted id first occurs, or None if one does not."""
    order = np.argsort(ids, kind="stable")
    found = order[np.minimum(np.searchsorted(ids[order], wanted), len(ids) - 1)] if len(ids) else wanted[:0]
    return found if np.array_equal(ids[found], wanted) else None


class Registry:
    """The rows of each living value, by its identity."""

    def __init__(self) -> None:
        self.known: dict[int, tuple[Any, Rows]] = {}
        self._lists: dict[int, None] = {}

    def get(self, value: Any) -> Rows | None:
        entry = self.known.get(id(value))
        # A value whose length has changed out of sight is no longer known.
        if entry is None or length_of(value) not in (None, len(entry[1].ids)):
            return None
        return entry[1]

    def set(self, value: Any, rows: Rows) -> None:
        key = id(value)
        if type(value) is list:
            self.known[key], self._lists[key] = (value, rows), None
            if len(self._lists) > _MAX_LISTS:
                oldest = next(iter(self._lists))
                del self._lists[oldest]
                self.known.pop(oldest, None)
        elif type(value).__weakrefoffset__:
            self.known[key] = (weakref.ref(value, lambda _: self.known.pop(key, None)), rows)

    def forget(self, value: Any) -> None:
        self.known.pop(id(value), None)
        self._lists.pop(id(value), None)
