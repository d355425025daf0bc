"""What the watcher hands back, as types. A row's id is the same wherever the row goes; a made-up row's is negative."""

from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct


class Place(Struct, frozen=True):
    file: str
    cell: int | None
    line: int


class Search(Struct, frozen=True):
    name: str
    candidates: int
    best: dict[str, str]


class Fit(Struct, frozen=True, eq=False):
    place: Place
    ids: Any  # None where they were lost
    name: str
    is_supervised: bool
    is_selector: bool
    settings: dict[str, str]
    search: Search | None
    is_fold: bool
    has_extras: bool
    stopped_on: Any
    classes: list[Any] = []


class Part(Struct, frozen=True, eq=False):
    """The positions in an evaluation that one fit predicted."""

    fit: int | None
    positions: Any


class Evaluation(Struct, frozen=True, eq=False):
    key: str
    place: Place
    statement: Place  # the main file's statement that was running
    ids: Any
    truth: Any
    predicted: list[Any]
    reported: dict[str, float]
    batch: str | None
    is_swapped: bool
    parts: list[Part]
    search: int | None


class TableRead(Struct, frozen=True):
    path: str
    rows: int


class Failure(Struct, frozen=True):
    cell: int | None
    line: int
    evaluations: int  # how many came before it
    error: str
    message: str
    is_ours: bool  # the watcher broke, and not the script
    is_about_code: bool  # so its message quotes names, and no cell of a table

    @property
    def may_need_other_libraries(self) -> bool:
        return not self.is_ours and self.error not in ("NameError", "KeyError", "FileNotFoundError", "PermissionError")


class Step(Struct, frozen=True, eq=False):
    key: str
    name: str
    place: Place
    before: Any
    after: Any
    is_library: bool
    can_be_undone: bool  # a later run can make it keep every row


class OutcomeColumn(Struct, frozen=True, eq=False):
    column: str
    ids: Any
    ids_in_its_table: Any  # they differ where the outcome was read from a file of its own
    table: int
    levels: Any  # for each row of that table, a number for its value


class Column(Struct, frozen=True, eq=False):
    name: str
    values: Any
    is_category: bool
    is_missing: Any = None  # if given, `values` holds only the others

    def as_series(self) -> "pd.Series[Any]":
        series = pd.Series(self.values)
        if self.is_missing is not None:
            series = series.set_axis(np.flatnonzero(~self.is_missing)).reindex(range(len(self.is_missing)))
        if self.is_category:
            return series.astype("category")
        return series


def as_frame(columns: list[Column]) -> pd.DataFrame:
    return pd.DataFrame({each.name: each.as_series() for each in columns})


class Capture(Struct, frozen=True, eq=False):
    """All that lies behind one score. A cross-validation's whole table is its `training`."""

    outcome: OutcomeColumn | None
    steps: list[Step]  # that the scored rows went through
    transforms: list[int]
    model: Any
    raw: list[Column]
    raw_ids: Any
    training: list[Column] | None = None
    has_names: bool = False
    labels: Any = None
    training_ids: Any = None
    scored: list[Column] | None = None
    scored_ids: Any = None


class Observation(Struct, frozen=True, eq=False):
    evaluations: list[Evaluation]
    fits: list[Fit]
    tables: list[TableRead]
    files: list[str]
    printed: list[tuple[int | None, int, str]]  # the cell, the evaluations before it, and the text
    failures: list[Failure]
    notices: list[str]
    differing: list[str]
    digests: list[tuple[str, Place, str]]
    found_score: int | None
    versions: dict[str, str]
    capture: Capture | None = None
