"""A digest of each value, less the outcome itself. The first that differs between two runs shows where it leaks."""

from __future__ import annotations

import hashlib
from numbers import Real
from typing import Any

import numpy as np

from .rows import ROWS_PER_TABLE, Rows, Site, is_pandas, length_of
from .state import Watch

_MAX_RUNS_OF_A_SITE, _MAX_CELLS = 400, 200_000
_MAX_CLASSES = 30


def add_digest(watch: Watch, site: Site, value: Any, *, is_fitted_to: bool = False) -> None:
    """With `is_fitted_to`, the outcome counts too, since a model learns from it."""
    if not watch.outcomes or value is None or site.digests >= _MAX_RUNS_OF_A_SITE:
        return
    rows = watch.registry.get(value)
    if isinstance(value, Real):
        content = f"{value:.9g}".encode()
    elif length_of(value) is None or type(value) is list:
        return
    else:
        content = _content(watch, value, None if is_fitted_to else rows)
    site.digests += 1
    watch.digests.append((f"{site.key}#{site.digests}", site.place(), hashlib.sha1(content).hexdigest()))


def _content(watch: Watch, value: Any, rows: Rows | None) -> bytes:
    width = int(np.prod(value.shape[1:]))
    step = max(1, value.shape[0] * width // _MAX_CELLS)
    numbers = _as_numbers(value.iloc[::step] if is_pandas(value) else value[::step])
    if rows is None or (outcome := _outcome_ranks(watch, rows.ids[::step])) is None:
        return bytes(np.round(numbers, 8).tobytes())
    order = np.argsort(outcome, kind="stable")
    changes, is_tied = np.diff(numbers[order], axis=0), np.diff(outcome[order]) == 0
    is_outcome = ~(changes[is_tied] != 0).any(axis=0)
    if outcome.max() >= _MAX_CLASSES:
        is_outcome &= (changes >= 0).all(axis=0) | (changes <= 0).all(axis=0)
    return bytes(rows.ids.tobytes() + np.round(numbers[:, ~is_outcome], 8).tobytes())


def _as_numbers(value: Any) -> Any:
    if is_pandas(value) and value.ndim == 2:
        numeric = value.select_dtypes(["number", "bool"])
        others = [value.iloc[:, at] for at, name in enumerate(value.columns) if name not in numeric.columns]
        return np.column_stack([_as_numbers(numeric.to_numpy(float, na_value=np.nan)), *map(_as_numbers, others)])
    values = value.toarray() if hasattr(value, "toarray") else np.asarray(value)
    values = values.reshape(len(values), -1)
    if values.dtype.kind not in "biuf":
        values = np.unique(values.astype(str), return_inverse=True)[1].reshape(values.shape)
    return np.nan_to_num(values.astype(float), nan=-1e300)


def _outcome_ranks(watch: Watch, ids: Any) -> Any:
    numbers, outcome = ids // ROWS_PER_TABLE, np.zeros(len(ids), int)
    for number in np.unique(numbers):
        if number not in watch.outcomes:
            return None
        outcome[numbers == number] = watch.outcomes[number][ids[numbers == number] % ROWS_PER_TABLE]
    return outcome if len(ids) else None
