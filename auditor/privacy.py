"""Keeping cells out of messages, which end up in logs, comments and reports."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from auditor.wording import listed, suggestion, without_folders

if TYPE_CHECKING:
    import pandas as pd

# A level may be shown only if it covers more rows than this, as in the usual rule for small cells in health data.
MAX_HIDDEN_ROWS = 10
_HIDDEN = "…"
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*")
# What libraries put a value in, also where the message was cut before its end; and any number too long to be a count.
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']*(?:'|$)|"[^"]*(?:"|$))|\[[^\]]*(?:\]|$)|\{[^}]*(?:\}|$)|\d+\.\d+|\d{4,}""")
_SHORTEST_CELL = 3


def common_levels(values: "pd.Series[Any]") -> list[Any]:
    """Return the values that cover enough rows to be shown, the commonest first."""
    counts = values.value_counts()
    return list(counts.index[counts > MAX_HIDDEN_ROWS])


def level_suggestion(wanted: str, values: "pd.Series[Any]") -> str:
    levels = [str(level) for level in common_levels(values)]
    if levels:
        return suggestion(wanted, levels)
    return "Check its spelling."


def looks_like_data(names: Iterable[object]) -> bool:
    """Return whether a header may be a row of data: it holds numbers, and not as a rising series such as years."""
    numbers = [str(name).strip() for name in names if _NUMBER.fullmatch(str(name))]
    is_series = len(numbers) > 2 and all(map(str.isdigit, numbers)) and sorted(set(numbers), key=int) == numbers
    return bool(numbers) and not is_series


def listed_columns(names: Iterable[str]) -> str:
    names = list(names)
    if looks_like_data(names):
        return "the first row looks like data, and not like a header"
    return listed(names)


def column_suggestion(wanted: str, names: Iterable[str]) -> str:
    names = list(names)
    if looks_like_data(names):
        return "Its first row looks like data. Give it a header."
    return suggestion(wanted, names)


def without_cells(message: str, table: "pd.DataFrame | None" = None) -> str:
    """Return another library's message with whatever could be a cell or a folder taken out. Column names stay."""
    if table is None:
        columns = set()
    else:
        columns = set(map(str, table.columns))

    def kept(found: re.Match[str]) -> str:
        items = [item.strip("'\" ") for item in found[0].strip("[]{}").split(",")]
        if columns.issuperset(items):
            return found[0]
        return _HIDDEN

    message = _QUOTED.sub(kept, without_folders(message))
    for _, values in () if table is None else table.select_dtypes(exclude=["number", "bool"]).items():
        cells = {str(cell) for cell in values.dropna().unique()} - columns
        for cell in sorted((each for each in cells if len(each) >= _SHORTEST_CELL and each in message), key=len)[::-1]:
            message = re.sub(rf"(?<!\w){re.escape(cell)}(?!\w)", _HIDDEN, message)
    return message
