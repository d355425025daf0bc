"""Dividing the rows by a column: by its own levels, by bands of a number, or by periods of time."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from auditor.inputs.structure import as_times
from auditor.stats.types import Array
from auditor.tasks.outcome import label_text
from auditor.wording import rounded

_MAX_CODES, _BANDS = 30, 4  # more whole numbers than these measure something, and are not labels
_MISSING = "(missing)"


@dataclass(frozen=True, eq=False)
class Levels:
    names: list[str]
    codes: Array  # each row's position in `names`


def levels_of(values: "pd.Series[Any]") -> Levels:
    if values.dtype.kind == "M":
        levels = periods_of(values)
    elif values.dtype.kind in "iuf" and values.nunique() > (_MAX_CODES if (values.dropna() % 1 == 0).all() else _BANDS):
        levels = _bands(values, np.arange(len(values)))
    else:
        codes, distinct = pd.factorize(
            values if values.dtype.kind in "iuf" else values.astype(object).map(label_text), sort=True
        )
        levels = Levels(list(map(label_text, distinct)), codes)
    return Levels([*levels.names, _MISSING], np.where(values.isna(), len(levels.names), levels.codes))


def _bands(values: "pd.Series[Any]", rows: Array) -> Levels:
    """The edges are round numbers near the quartiles of these rows, so that none is one row's own value."""
    numbers = values.to_numpy(float, na_value=np.nan)
    quartiles = np.nanquantile(numbers[rows], np.arange(1, _BANDS) / _BANDS)
    width = (quartiles[-1] - quartiles[0]) or np.nanstd(numbers) or 1
    digits = 1 - int(np.floor(np.log10(width * 2)))
    are_whole = bool((numbers[~np.isnan(numbers)] % 1 == 0).all())
    edges = np.unique(quartiles.round(min(digits, 0) if are_whole else digits))
    edges = edges[edges > np.nanmin(numbers)] if edges.max() > np.nanmin(numbers) else edges + 10.0**-digits
    return Levels(_names(edges, are_whole=are_whole), np.searchsorted(edges, numbers, side="right"))


def _names(edges: Array, *, are_whole: bool) -> list[str]:
    between = [
        f"{low:.10g}" if are_whole and high - low == 1 else f"{low:.10g} to under {high:.10g}"
        for low, high in pairwise(edges)
    ]
    return [f"under {edges[0]:.10g}", *between, f"{edges[-1]:.10g} and over"]


def periods_of(values: "pd.Series[Any]", rows: Array | None = None) -> Levels:
    """Return up to four periods with about as many of these rows in each. Dates are cut between months."""
    times, rows = as_times(values), np.arange(len(values)) if rows is None else rows
    if times.dtype.kind != "M":
        return _bands(pd.to_numeric(times), rows)
    months = times.dt.strftime("%Y-%m").fillna("").to_numpy(str)
    if len(set(months[rows])) < 2:
        quarters = times.rank(method="min", pct=True).fillna(0).to_numpy() * _BANDS
        return Levels(
            [f"part {each + 1} of {_BANDS}" for each in range(_BANDS)], np.minimum(quarters, _BANDS - 1).astype(int)
        )
    in_order = np.sort(months[rows])
    edges = sorted(set(in_order[np.arange(1, _BANDS) * len(rows) // _BANDS]) - {in_order[0]}) or [in_order[-1]]
    names = [f"before {edges[0]}", *(f"from {edge}" for edge in edges)]
    return Levels(names, np.searchsorted(edges, months, side="right"))


def span_of(values: "pd.Series[Any]") -> str:
    """Return the first and the last time, no finer than the month, or than two digits of a number."""
    times = as_times(values)
    if times.dtype.kind == "M":
        ends = [f"{each:%B %Y}" for each in (times.min(), times.max())]
    else:
        numbers = pd.to_numeric(times)
        is_year = numbers.between(1800, 2200).all()
        ends = [f"{each:.0f}" if is_year else rounded(float(each)) for each in (numbers.min(), numbers.max())]
        ends[0] = ends[0] if is_year else f"{values.name} {ends[0]}"
    return " to ".join(dict.fromkeys(ends))
