"""Operations that move rows. The first run records them, and a later one is given the same rows back."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from . import inference
from .rows import ROWS_PER_TABLE, Rows, Site, Step, is_pandas, positions_in, take
from .state import Watch

Function = Callable[..., Any]
_MAX_LINKS = 20


def replayed(watch: Watch, key: str, ids: Any, parts: list[Any]) -> list[Any]:
    """Return the positions that this step must pick: the first run's rows, or else its own."""
    if key in watch.job["keeps_all_at"]:
        return [np.arange(len(ids))]
    if not watch.is_replay or key not in watch.baseline.steps:
        return parts
    before, recorded, is_library = watch.baseline.steps[key]
    if not is_library and watch.job["replays"] == "splits":
        return parts
    if not np.array_equal(before, ids):
        recorded = [positions_in(ids, before[each]) for each in recorded]
    if any(each is None for each in recorded):
        return parts
    if not is_library and set(ids[parts[0]].tolist()) != set(ids[recorded[0]].tolist()):
        watch.differing[key] = None
    return recorded


def moved(watch: Watch, site: Site, result: Any, source: Any, rows: Rows, positions: Any) -> Any:
    """Record that the result holds these rows of the source, and return it, or in a replay its stand-in."""
    key = site.next_key()
    (chosen,) = replayed(watch, key, rows.ids, [positions])
    if not np.array_equal(chosen, positions):
        again = _taken_like(result, source, chosen, positions)
        result, positions = (result, positions) if again is None else (again, chosen)
    step = Step(key, site, site.name, rows.ids, rows.ids[positions], [positions])
    names = inference.column_names(result, rows.names)
    watch.registry.set(result, replace(rows, ids=step.after, names=names, steps=rows.steps | watch.add_step(step)))
    return result


def _taken_like(result: Any, source: Any, chosen: Any, own: Any) -> Any:
    """Return other rows of the source in the result's form, or None if the result is more than a choice of rows."""
    again = take(source, chosen)
    if not is_pandas(result):
        return again if np.shape(again)[1:] == np.shape(result)[1:] else None
    if again.ndim == 2:
        wanted = result.columns if result.ndim == 2 else result.name
        if not np.isin(wanted, again.columns).all():
            return None
        again = again[wanted]
    return again if result.index.equals(source.index[own]) else again.reset_index(drop=True)


def link(watch: Watch, first: Any, second: Any) -> None:
    """Remember that rows of two tables stand side by side, since the outcome may be in either."""
    are_read = len(first) == len(second) > 0 and min(first[0], second[0]) >= 0
    if are_read and first[0] // ROWS_PER_TABLE != second[0] // ROWS_PER_TABLE and len(watch.links) < _MAX_LINKS:
        watch.links.append((first, second))


def rename_rows(watch: Watch, predicted: Rows, ids: Any) -> None:
    """Where predictors and outcomes come from two files, a row goes by its outcome's id, as it does in a fit."""
    renamed = dict(zip(predicted.ids.tolist(), ids.tolist()))
    for prediction in (watch.predictions[number] for number in predicted.predictions):
        if prediction.rows is not None:
            own = np.array([renamed.get(each, each) for each in prediction.rows.ids.tolist()])
            prediction.rows = replace(prediction.rows, ids=own)


def pandas_method(watch: Watch, site: Site, method: Function, *arguments: Any, **keywords: Any) -> Any:
    """Follow a method that may work in place or number its rows afresh."""
    table, rows = method.__self__, watch.registry.get(method.__self__)  # type: ignore[attr-defined]
    if rows is None:
        return method(*arguments, **keywords)
    is_in_place, resets_index = keywords.pop("inplace", False), keywords.pop("ignore_index", False)
    with watch.in_library(f"{site.key}@{site.runs}"):
        result = method(*arguments, **keywords)
    positions = inference.positions_of(result, table, method.__name__)
    if positions is not None:
        result = moved(watch, site, result, table, rows, np.arange(len(table))[positions])
    after = watch.registry.get(result)
    if resets_index:
        result = result.reset_index(drop=True)
    if is_in_place:
        table._update_inplace(result)
        watch.registry.forget(result := table)
    if after is not None:
        watch.registry.set(result, after)
    return None if is_in_place else result


def merge(watch: Watch, site: Site, function: Function, *arguments: Any, **keywords: Any) -> Any:
    """Merge as asked, and then again with a column of positions on each side."""
    result, pandas = function(*arguments, **keywords), sys.modules["pandas"]
    given = [*([function.__self__] if hasattr(function, "__self__") else []), *arguments]
    given += [keywords.pop(name) for name in ("left", "right") if name in keywords]
    sides = [watch.registry.get(each) for each in given[:2]]
    if not any(sides):
        return result
    marked = [pandas.DataFrame(each).assign(**{f"_row{at}": np.arange(len(each))}) for at, each in enumerate(given[:2])]
    joined = pandas.merge(*marked, *given[2:], **keywords)
    known = [
        (rows, joined[f"_row{at}"].to_numpy(int))
        for at, rows in enumerate(sides)
        if rows is not None and joined[f"_row{at}"].notna().all()
    ]
    if known:
        # A table that is looked up repeats its rows, so the other one holds the cases.
        rows, positions = max(known, key=lambda each: (len(np.unique(each[1])), -each[0].ids.max()))
        for other, places in known:
            link(watch, rows.ids[positions], other.ids[places])
            rename_rows(watch, replace(other, ids=other.ids[places]), rows.ids[positions])
            rows = replace(rows, predictions=rows.predictions | other.predictions)
        step = Step(site.next_key(), site, "merge", rows.ids, rows.ids[positions])
        names = tuple(map(str, result.columns))
        watch.registry.set(result, replace(rows, ids=step.after, names=names, steps=rows.steps | watch.add_step(step)))
    return result


def split_arrays(watch: Watch, site: Site, function: Function, *arrays: Any, **keywords: Any) -> Any:
    """Follow `train_test_split`, `shuffle` or `resample`, by giving it the positions too."""
    sources = [watch.registry.get(each) for each in arrays]
    main, key = next(filter(None, sources), None), site.next_key()
    count = 2 if function.__name__ == "train_test_split" else 1
    with watch.in_library(key):
        *results, last = function(*arrays, np.arange(np.shape(arrays[0])[0]), **keywords)
    own = [results.pop(), last] if count == 2 else [last]
    ids = np.arange(np.shape(arrays[0])[0]) if main is None else main.ids
    parts = replayed(watch, key, ids, own)
    if parts is not own:
        results = [take(array, positions) for array in arrays for positions in parts]
    is_split = count == 2
    step = Step(key, site, function.__name__, ids, ids[np.concatenate(parts)], parts, is_library=is_split)
    steps = watch.add_step(step)
    for place, result in enumerate(results):
        if (rows := sources[place // count]) is not None:
            watch.registry.set(result, replace(rows, ids=rows.ids[parts[place % count]], steps=rows.steps | steps))
    return results[0] if len(results) == 1 else results


def folds(watch: Watch, site: Site, pairs: Callable[[], Any], features: Any) -> list[tuple[Any, Any]]:
    """Return a splitter's training and test positions, fold by fold."""
    rows, key = watch.registry.get(features), site.next_key()
    with watch.in_library(key):
        own = [np.asarray(side) for pair in pairs() for side in pair]
    ids = np.arange(np.shape(features)[0]) if rows is None else rows.ids
    parts = replayed(watch, key, ids, own)
    watch.add_step(Step(key, site, "split", ids, ids, parts, is_library=True))
    return list(zip(parts[::2], parts[1::2]))


def splitter(watch: Watch, site: Site, method: Function, *arguments: Any, **keywords: Any) -> Iterator[Any]:
    features = arguments[0] if arguments else keywords["X"]
    return iter(folds(watch, site, lambda: method(*arguments, **keywords), features))


def shuffle_in_place(watch: Watch, site: Site, function: Function, values: Any, **keywords: Any) -> None:
    """A shuffle draws the same order for any sequence of one length."""
    rows = watch.registry.get(values)
    if rows is None or keywords or is_pandas(values):
        watch.registry.forget(values)
        function(values, **keywords)
        return
    order: Any = list(range(len(values))) if type(values) is list else np.arange(len(values))
    function(order)
    shuffled = moved(watch, site, take(values, order), values, rows, np.asarray(order))
    values[:] = shuffled
    watch.registry.set(values, watch.registry.get(shuffled) or rows)


def resample(watch: Watch, site: Site, method: Function, *arguments: Any, **keywords: Any) -> Any:
    """Follow a sampler of imbalanced-learn. Its rows that equal none of its input's are made up."""
    sampler, key = method.__self__, site.next_key()  # type: ignore[attr-defined]
    given = [*arguments, *keywords.values()][:2]
    if key in watch.job["keeps_all_at"]:
        return tuple(given)
    with watch.in_library(key):
        results = method(*arguments, **keywords)
    sources = [watch.registry.get(each) for each in given]
    if (main := sources[1] or sources[0]) is None:
        return results
    positions = getattr(sampler, "sample_indices_", None)
    parts = None
    if positions is None or len(positions) != len(results[1]):
        positions = _positions_of_originals(results[0], given[0])
    elif (parts := replayed(watch, key, main.ids, [positions]))[0] is not positions:
        positions, results = parts[0], tuple(take(each, parts[0]) for each in given)
    ids = main.ids[positions]
    ids[positions < 0] = watch.new_ids(int((positions < 0).sum()))
    steps = watch.add_step(Step(key, site, type(sampler).__name__, main.ids, ids, parts))
    for result, rows in zip(results, sources):
        watch.registry.set(result, replace(rows or main, ids=ids, steps=main.steps | steps))
    return results


def _positions_of_originals(resampled: Any, original: Any) -> Any:
    def keys(table: Any) -> list[Any]:
        values = table.toarray() if hasattr(table, "toarray") else np.asarray(table)
        return [str(row.tolist()) if values.dtype.kind == "O" else row.astype(float).tobytes() for row in values]

    places: dict[Any, list[int]] = {}
    for position, key in reversed(list(enumerate(keys(original)))):
        places.setdefault(key, []).append(position)
    return np.array([places[key].pop() if places.get(key) else -1 for key in keys(resampled)], int)
