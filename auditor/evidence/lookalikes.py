"""Columns that look like an id, a group or a time, though nobody said so."""

import re
from typing import Any

import numpy as np
import pandas as pd

from auditor.inputs.case import Case
from auditor.inputs.structure import read_dates
from auditor.inputs.table import is_unnamed
from auditor.stats.association import filled, standardised

_ID_WORDS = {"id", "idx", "index", "key", "no", "nr", "num", "number", "row", "rowid", "serial", "uid", "uuid"}
_GROUP_WORDS = {
    *("subject", "patient", "participant", "person", "user", "customer", "client", "animal", "speaker", "id"),
    *("site", "centre", "center", "hospital", "clinic", "school", "household", "batch", "device", "session"),
}
_TIME_WORDS = {"date", "datetime", "timestamp"}
_PERIOD_WORDS = {"time", "year", "quarter", "month", "week", "day", "period"}
_MOST_COLUMNS = 100
_LEAST_LEVELS = 15
# In a group of repeated measurements, most columns vary far less within the group than between groups.
_WITHIN_SHARE = 0.3


def _words(name: object) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())


def is_identifier(values: "pd.Series[Any]") -> bool:
    """A column is an id if it never repeats, and is named like one or counts the rows off."""
    if values.dtype.kind == "b" or not values.is_unique or values.isna().any():
        return False
    if _ID_WORDS.intersection(_words(values.name)[-1:]) or is_unnamed(str(values.name)):
        return True
    if values.dtype.kind not in "iuf":
        return True
    numbers = values.to_numpy(dtype=float)
    return bool((numbers % 1 == 0).all() and np.ptp(numbers) < 2 * len(numbers))


def _searched(case: Case) -> list[str]:
    names = [name for name in case.table.columns if name != case.outcome.name]
    return names if len(names) <= _MOST_COLUMNS else names[: _MOST_COLUMNS // 2] + names[-_MOST_COLUMNS // 2 :]


def group_lookalikes(case: Case) -> list[str]:
    names = _searched(case)
    numeric = case.numeric(names)
    scaled = pd.DataFrame(standardised(filled(case.numbers(numeric))), columns=list(numeric))
    found = []
    for name in names:
        values, words = case.table[name], set(_words(name))
        levels = values.nunique()
        if not 2 < levels <= case.rows / 1.5 or (name in numeric and (values.dropna() % 1 != 0).any()):
            continue
        if words & _GROUP_WORDS and words <= _GROUP_WORDS | _ID_WORDS | {"code", "name"}:
            found.append(name)
        elif levels >= _LEAST_LEVELS and len(set(numeric) - {name}) >= 2:
            others = scaled.drop(columns=name, errors="ignore")
            within = ((others - others.groupby(values).transform("mean")) ** 2).sum() / (case.rows - levels)
            found += [name] if within[others.std() > 0].median() < _WITHIN_SHARE else []
    return found


def time_lookalikes(case: Case) -> list[str]:
    def is_time(values: "pd.Series[Any]") -> bool:
        words, present = set(_words(values.name)), values.dropna()
        if values.dtype.kind == "M" or (words & _TIME_WORDS and present.nunique() > 2):
            return True
        if values.dtype.kind in "biuf":
            is_year = "year" in words and present.between(1900, 2100).all()
            return bool(
                words & _PERIOD_WORDS and present.nunique() > 2 and (is_year or present.is_monotonic_increasing)
            )
        sample = present.head(20).astype(str)
        return not sample.empty and bool(sample.str.contains(r"\d+[-/.]\w+[-/.]\d+").all() and read_dates(sample))

    return [name for name in _searched(case) if is_time(case.table[name])]
