"""Working out which of its operands' rows a result holds."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .rows import is_pandas, length_of

STACKS = {"concat", "concatenate", "vstack", "hstack", "append", "r_", "row_stack", "cat", "vertical_stack"}
# Of pandas, these may drop or reorder rows. Any other result of the same length holds the same rows.
MOVES_ROWS = {
    *("drop", "dropna", "drop_duplicates", "query", "sample", "sort_values", "sort_index", "head", "tail", "take"),
    *("reindex", "nlargest", "nsmallest", "truncate", "filter", "get_group", "explode", "merge", "join", "concat"),
    *("apply", "item", "loc", "xs", "first", "last", "nth", "permutation", "delete", "flip", "flipud", "repeat"),
}
# Their results may have the same length by chance.
_LOSES_ROWS = {
    *("sort", "sorted", "argsort", "unique", "value_counts", "roll", "choice", "reversed", "T", "transpose"),
    *("columns", "corr", "cov", "describe", "shape", "dtypes", "mode", "permutation", "flip", "flipud", "randint"),
}
_MAX_COLUMNS_COMPARED = 40


def positions_by_key(key: Any, length: int) -> Any:
    """Return the positions that a positional subscript picks along the first axis, or None if it picks one."""
    first = key[0] if isinstance(key, tuple) and key else key
    if first is Ellipsis:
        return np.arange(length)
    if isinstance(first, slice):
        return np.arange(length)[first]
    if first is None or np.ndim(first) != 1:
        return None
    picked = np.asarray(first)
    return np.arange(length)[picked] if picked.dtype.kind in "biu" else None


def positions_of(result: Any, source: Any, name: str, *, resets_index: bool = False) -> Any:
    """Return the position in the source of each row of the result, or None if that is not known."""
    is_as_long = length_of(result) == length_of(source) or length_of(source) is None
    if is_pandas(result) and is_pandas(source):
        if name in MOVES_ROWS or (is_as_long and name[:1].isupper() and name not in ("DataFrame", "Series")):
            return _by_label_or_content(result, source, resets_index=resets_index)
    elif name in ("permutation", "delete", "flip", "flipud", "repeat") and isinstance(source, np.ndarray):
        return by_content(result, source)
    if is_as_long and name not in _LOSES_ROWS:
        return slice(None)
    return None


def _by_label_or_content(result: Any, source: Any, *, resets_index: bool) -> Any:
    if not resets_index:
        if result.index is source.index or result.index.equals(source.index):
            return slice(None)
        # An index that `apply` made may be the keys of groups, which only look like labels.
        labels = result.index.get_level_values(-1) if result.index.nlevels > source.index.nlevels else result.index
        if source.index.is_unique and labels.nlevels == source.index.nlevels:
            positions = source.index.get_indexer(labels)
            if len(positions) == 0 or (positions.min() >= 0 and _agree(result, source, positions)):
                return positions
    return by_content(result, source)


def _agree(result: Any, source: Any, positions: Any) -> bool:
    """Return whether the rows share the values of some column, or have no column to compare."""
    own, theirs = _shared_columns(result, source)
    if own is None:
        return bool(result.ndim == source.ndim)
    theirs = theirs.iloc[positions].set_axis(own.index)
    return any(own.iloc[:, place].equals(theirs.iloc[:, place]) for place in range(own.shape[1]))


def _shared_columns(result: Any, source: Any) -> tuple[Any, Any]:
    own, theirs = (each.to_frame() if each.ndim == 1 else each for each in (result, source))
    if not own.columns.is_unique or not theirs.columns.is_unique:
        return None, None
    names = [name for name in own.columns[:_MAX_COLUMNS_COMPARED] if name in theirs.columns]
    return (own[names], theirs[names]) if names else (None, None)


def by_content(result: Any, source: Any) -> Any:
    """Return positions by matching whole rows. Equal rows are dealt out in order, so none is used twice needlessly."""
    if is_pandas(result) and is_pandas(source):
        own, theirs = _shared_columns(result, source)
        if own is None:
            return None
        hashed = sys.modules["pandas"].util.hash_pandas_object
        wanted, offered = (hashed(each, index=False).tolist() for each in (own, theirs))
    elif isinstance(result, np.ndarray) and result.shape[1:] == source.shape[1:] and result.dtype == source.dtype:
        wanted, offered = ([row.tobytes() for row in each.reshape(len(each), -1)] for each in (result, source))
    else:
        return None
    places: dict[Any, list[int]] = {}
    for position in reversed(range(len(offered))):
        places.setdefault(offered[position], []).append(position)
    if not all(key in places for key in wanted):
        return None
    return np.array([places[key].pop() if len(places[key]) > 1 else places[key][0] for key in wanted], int)


def column_names(result: Any, inherited: tuple[str, ...] | None) -> tuple[str, ...] | None:
    """Return a table's own column names, or an array's inherited ones if it has kept its width."""
    if is_pandas(result) and result.ndim == 1:
        return None if result.name is None else (str(result.name),)
    if is_pandas(result) and result.columns.dtype.kind != "i":
        return tuple(map(str, result.columns))
    shape: Any = getattr(result, "shape", (0,))
    width = shape[1] if len(shape) == 2 else 1
    return inherited if inherited is not None and len(inherited) == width else None
