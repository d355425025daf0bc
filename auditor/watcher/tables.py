"""The tables that the script reads: their rows' ids, their outcome, and the blinding of it."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .inference import column_names
from .paths import readable, writable
from .rows import ROWS_PER_TABLE, Rows, Site, is_pandas, length_of
from .state import Watch

PATH_KEYWORDS = ("filepath_or_buffer", "path_or_buf", "path", "io", "fname", "file", "filename", "excel_writer")
_MIN_ROWS = 10
_MAX_CLASSES = 30  # a column of more values can be an outcome only through a rule that keeps its order
_MAX_COLUMNS_OF_AN_ARRAY = 2000


@dataclass(eq=False)
class Table:
    name: str
    site: Site
    rows: int
    columns: dict[str, Any]  # as they were read


def path_argument(arguments: list[Any], keywords: dict[str, Any], change: Callable[[Any], Any]) -> Any:
    """Replace the call's path with what `change` makes of it, and return that, or None if it has no path."""
    holder: Any
    for holder, place in (
        [(arguments, 0)] if arguments else [(keywords, each) for each in PATH_KEYWORDS if each in keywords]
    ):
        if isinstance(holder[place], (str, os.PathLike)):
            holder[place] = change(holder[place])
            return holder[place]
    return None


def read(watch: Watch, site: Site, function: Callable[..., Any], *given: Any, **keywords: Any) -> Any:
    arguments = list(given)
    path = path_argument(arguments, keywords, lambda each: readable(watch, each))
    result = function(*arguments, **keywords)
    if arguments and (fit := watch.saved_fits.get(_file_of(arguments[0]))) is not None:
        watch.fit_of[id(result)] = result, fit
    parts = [each for each in _parts(result) if (length_of(each) or 0) >= _MIN_ROWS and type(each) is not list]
    parts = [each for each in parts if len(each) == max(map(len, parts))]
    if not parts or watch.registry.get(parts[0]) is not None:
        return result
    name = site.key if path is None else os.path.realpath(path)
    if (earlier := watch.written.get(name)) is not None:
        # The script's own earlier output holds the same rows, and whatever was done to them.
        if len(earlier.ids) == len(parts[0]):
            watch.registry.set(parts[0], earlier)
        return result
    number = _table_number(watch, site, function.__name__ if path is None else name, parts)
    _blind(watch, number, parts)
    for part in parts:
        watch.registry.set(part, Rows(number * ROWS_PER_TABLE + np.arange(len(part)), column_names(part, None)))
    return result


def write(watch: Watch, site: Site, function: Callable[..., Any], *given: Any, **keywords: Any) -> Any:
    """Keep a write inside the scratch copy, and remember whose rows went into the file."""
    arguments, table = list(given), getattr(function, "__self__", None)
    if function.__name__ == "dump" and len(arguments) > 1 and isinstance(arguments[1], (str, os.PathLike)):
        table, path = arguments[0], writable(watch, arguments[1])
        arguments[1] = path
    else:
        path = path_argument(arguments, keywords, lambda each: writable(watch, each))
        table = table if is_pandas(table) or len(arguments) < 2 else arguments[1]
    if function.__name__ == "dump" and len(arguments) > 1 and id(arguments[0]) in watch.fit_of:
        watch.saved_fits[_file_of(arguments[1])] = watch.fit_of[id(arguments[0])][1]
    if path is not None and length_of(table) is not None:
        watch.written[os.path.realpath(path)] = watch.registry.get(table) or Rows(np.empty(0, int))
    return function(*arguments, **keywords)


def _file_of(path_or_stream: Any) -> str:
    path = path_or_stream if isinstance(path_or_stream, (str, os.PathLike)) else getattr(path_or_stream, "name", "")
    return os.path.realpath(str(path))


def _parts(result: Any) -> list[Any]:
    if isinstance(result, Mapping):
        return list(result.values())
    return list(result) if type(result) is tuple else [result]


def _columns(parts: list[Any]) -> Iterator[tuple[str, Any, Any]]:
    """Yield each column's name, the part that holds it, and its place there."""
    for part in parts:
        if is_pandas(part) and part.ndim == 2:
            yield from ((str(name), part, place) for place, name in enumerate(part.columns))
        elif np.ndim(part) == 1 and not getattr(part.dtype, "names", None):
            yield str(getattr(part, "name", None) or "target"), part, None
        elif isinstance(part, np.ndarray) and part.ndim == 2 and part.shape[1] <= _MAX_COLUMNS_OF_AN_ARRAY:
            yield from ((f"column {place}", part, place) for place in range(part.shape[1]))


def _column(part: Any, place: int | None) -> Any:
    if place is None:
        return part
    return part.iloc[:, place] if is_pandas(part) else part[:, place]


def _table_number(watch: Watch, site: Site, name: str, parts: list[Any]) -> int:
    """A file that is read twice has the same rows both times."""
    columns = {label: np.array(_column(part, place)) for label, part, place in _columns(parts)}
    for number, table in enumerate(watch.tables):
        shared = list(table.columns.keys() & columns.keys())[:5]
        is_same = all(str(table.columns[each][:20]) == str(columns[each][:20]) for each in shared)
        if (table.name, table.rows) == (name, len(parts[0])) and is_same:
            table.columns = columns | table.columns
            return number
    watch.tables.append(Table(name, site, len(parts[0]), columns))
    return len(watch.tables) - 1


def _blind(watch: Watch, number: int, parts: list[Any]) -> None:
    """Give each of the job's rows the outcome of its donor."""
    if (blinding := watch.job.get("blinding")) is None:
        return
    ids, donors = (np.array(blinding[name], int) for name in ("ids", "donors"))
    is_here = (ids // ROWS_PER_TABLE == number) & (donors // ROWS_PER_TABLE == number)
    for name, part, place in _columns(parts):
        if name != blinding["column"]:
            continue
        order = np.arange(len(part))
        order[ids[is_here] % ROWS_PER_TABLE] = donors[is_here] % ROWS_PER_TABLE
        column = _column(part, place)
        values = column.array.take(order) if is_pandas(part) else column[order]
        if place is None:
            (part.iloc if is_pandas(part) else part)[:] = values
        elif is_pandas(part):
            part[part.columns[place]] = values
        else:
            part[:, place] = values
        watch.outcomes[number] = ranks(np.asarray(values))


def ranks(values: Any) -> Any:
    """Return a number for each distinct value, in their order."""
    return np.unique(values.astype(str) if values.dtype.kind == "O" else values, return_inverse=True)[1].ravel()


def raw_column(watch: Watch, name: str, ids: Any) -> Any:
    """Return the column's values, as they were read, for these rows. None if one of their tables lacks it."""
    numbers, values = ids // ROWS_PER_TABLE, None
    for number in np.unique(numbers):
        if name not in watch.tables[number].columns:
            return None
        own = watch.tables[number].columns[name][ids[numbers == number] % ROWS_PER_TABLE]
        values = np.empty(len(ids), own.dtype) if values is None else values
        values = values.astype(own.dtype if values.dtype == own.dtype else object)
        values[numbers == number] = own
    return values


def follows(truth: Any, raw: Any) -> bool:
    """Return whether the truth is a recoding of the raw column: equal values stay equal, and many keep their order."""
    if is_missing(raw).any():
        known = ~is_missing(raw)
        return known.mean() > 0.5 and follows(truth[known], raw[known])
    codes, levels = ranks(raw), ranks(truth)
    order = np.argsort(codes, kind="stable")
    steps, is_tied = np.diff(levels[order]), np.diff(codes[order]) == 0
    if (steps[is_tied] != 0).any() or not steps.any():
        return False
    is_ordered = raw.dtype.kind in "biuf" and ((steps >= 0).all() or (steps <= 0).all())
    return bool(
        is_ordered or codes.max() < min(_MAX_CLASSES, len(codes) / 3) or codes.max() == levels.max() < len(codes) / 2
    )


def is_missing(values: Any) -> Any:
    pandas = sys.modules.get("pandas")
    return values != values if pandas is None else pandas.isna(values)


def find_outcome(watch: Watch, ids: Any, truth: Any, hints: list[str]) -> tuple[str, Any] | None:
    """Return the column that gives these rows their truth, and their ids in its table."""
    for own in (ids, *_linked(watch, ids)):
        names = watch.tables[own[0] // ROWS_PER_TABLE].columns
        found = {}
        for name in sorted(names, key=lambda name: name not in hints):
            raw = raw_column(watch, name, own)
            if raw is not None and follows(truth, raw):
                if name in hints:
                    return name, own
                found[name] = (not np.array_equal(raw, truth), ranks(raw).max())
        if found:
            return min(found, key=found.__getitem__), own
    return None


def _linked(watch: Watch, ids: Any) -> Iterator[Any]:
    for first, second in [*watch.links, *(each[::-1] for each in watch.links)]:
        other = dict(zip(first.tolist(), second.tolist()))
        if all(other.get(each, -1) >= 0 for each in ids.tolist()):
            yield np.array([other[each] for each in ids.tolist()])
