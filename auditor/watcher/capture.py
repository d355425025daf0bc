"""What a run hands back: a summary of every score, and all that lies behind one that is asked for."""

from __future__ import annotations

import contextlib
import pickle
import platform
import sys
from typing import Any

import numpy as np

from . import tables
from .rows import ROWS_PER_TABLE, UNKNOWN, Rows, Step, is_pandas
from .state import Evaluation, Fit, Prediction, Watch

_LIBRARIES = ("sklearn", "numpy", "pandas", "scipy", "xgboost", "lightgbm", "catboost", "imblearn", "statsmodels")
UNNAMED = "#"  # an array's columns are #1, #2 and so on
_MAX_DENSE_CELLS = 50_000_000
_MAX_OTHER_COLUMNS, _MAX_CLASSES = 200, 100


def summary(watch: Watch) -> dict[str, Any]:
    versions = {name: getattr(sys.modules[name], "__version__", "") for name in _LIBRARIES if name in sys.modules}
    return {
        "evaluations": [_evaluation(watch, each) for each in watch.evaluations],
        "fits": [_fit(each) for each in watch.fits],
        "tables": [{"path": each.name, "rows": each.rows, "place": each.site.place()} for each in watch.tables],
        "files": list(watch.files),
        "printed": watch.printed,
        "failures": watch.failures,
        "notices": list(watch.notices),
        "differing": list(watch.differing),
        "digests": watch.digests,
        "found_score": watch.found_score,
        "versions": {"python": platform.python_version(), **versions},
    }


def _ids(rows: Rows | None) -> Any:
    return None if rows is None or (rows.ids == UNKNOWN).any() else rows.ids


def _fit(fit: Fit) -> dict[str, Any]:
    names = ("name", "is_supervised", "is_selector", "settings", "search", "is_fold", "has_extras", "stopped_on")
    result = {"place": fit.site.place(), "ids": _ids(fit.rows), **{name: getattr(fit, name) for name in names}}
    with contextlib.suppress(Exception):  # such as labels of mixed types
        classes = np.unique(np.asarray(fit.labels))
        result["classes"] = classes.tolist() if fit.is_supervised and len(classes) <= _MAX_CLASSES else []
    return result


def _predictions_behind(watch: Watch, evaluation: Evaluation) -> list[tuple[Prediction, Any]]:
    """Return the latest calls of `predict` that cover the scored rows, each with the positions that it covers."""
    if evaluation.rows is None:
        return []
    left, found = np.ones(len(evaluation.rows.ids), bool), []
    for number in sorted(evaluation.rows.predictions, reverse=True):
        if (rows := watch.predictions[number].rows) is not None:
            covered = left & np.isin(evaluation.rows.ids, rows.ids)
            if covered.any():
                found.append((watch.predictions[number], np.flatnonzero(covered)))
            left &= ~covered
    return found[::-1]


def _evaluation(watch: Watch, evaluation: Evaluation) -> dict[str, Any]:
    parts = _predictions_behind(watch, evaluation)
    names = ("key", "truth", "predicted", "reported", "batch", "statement", "is_swapped")
    return {
        **{name: getattr(evaluation, name) for name in names},
        "place": evaluation.site.place(),
        "ids": _ids(evaluation.rows),
        "parts": [{"fit": each.fit and each.fit.number, "positions": positions} for each, positions in parts],
        "search": evaluation.search and evaluation.search.number,
    }


def capture(watch: Watch, numbers: list[int], target: str | None, *, is_baseline: bool = False) -> dict[str, Any]:
    """Return the outcome, the steps, and the first model and its rows, behind these evaluations."""
    evaluations = [watch.evaluations[number] for number in numbers]
    behind = [each for evaluation in evaluations for each, _ in _predictions_behind(watch, evaluation)]
    fit = behind[0].fit if behind else evaluations[0].search
    scored = list(filter(None, [*(each.rows for each in evaluations), *(each.rows for each in behind)]))
    trained = [each.fit.rows for each in behind if each.fit is not None and each.fit.rows is not None]
    steps = frozenset().union(*(each.steps for each in scored))
    if is_baseline:
        _save_baseline(watch, steps.union(*(each.steps for each in trained)), [*scored, *trained])
    order = {step: place for place, step in enumerate(watch.steps)}
    result: dict[str, Any] = {
        "outcome": _outcome(watch, evaluations, fit, target),
        "steps": [_step(each) for each in sorted(steps, key=lambda step: order.get(step, len(order)))],
        "transforms": sorted(frozenset().union(*(each.transforms for each in (*scored, *trained)))),
        "model": fit and fit.model,
    }
    if fit is not None and fit.features is not None and fit.labels is not None and fit.rows is not None:
        result |= _matrices(fit, behind)
    used = [*(each.ids for each in (*scored, *trained)), *(step.before for step in steps), np.empty(0, int)]
    ids = np.unique(np.concatenate(used))
    result["raw_ids"] = ids = ids[ids >= 0]
    names = list(watch.tables[ids[0] // ROWS_PER_TABLE].columns) if is_baseline and len(ids) else []
    columns = {name: tables.raw_column(watch, name, ids) for name in names[:_MAX_OTHER_COLUMNS]}
    result["raw"] = [_column(name, values) for name, values in columns.items() if values is not None]
    return result


def _save_baseline(watch: Watch, steps: frozenset[Step], sides: list[Rows]) -> None:
    """Other values that are cut along the same split, such as weights, must be cut alike in a replay too."""
    sets = {np.sort(each.ids).tobytes() for each in sides}
    for step in [*watch.steps, *steps]:
        if step.parts is not None and (step.is_library or step in steps or np.sort(step.after).tobytes() in sets):
            watch.baseline.steps[step.key] = step.before, step.parts, step.is_library
    watch.baseline_file.write_bytes(pickle.dumps(watch.baseline))


def _step(step: Step) -> dict[str, Any]:
    names = ("key", "name", "before", "after", "is_library")
    can_be_undone = step.parts is not None or step.site.name == "fit_resample"
    return {"place": step.site.place(), "can_be_undone": can_be_undone, **{name: getattr(step, name) for name in names}}


def _outcome(watch: Watch, evaluations: list[Evaluation], fit: Fit | None, target: str | None) -> dict[str, Any] | None:
    """Return the outcome's column, or None unless it gives both the scored and the training rows their truth."""
    if any(_ids(each.rows) is None for each in evaluations):
        return None
    ids = np.concatenate([_ids(each.rows) for each in evaluations])
    truth = np.concatenate([each.truth.argmax(axis=1) if each.truth.ndim == 2 else each.truth for each in evaluations])
    ids, truth = ids[ids >= 0], truth[ids >= 0]
    hints = [target or evaluations[0].truth_name or "target"]
    found = tables.find_outcome(watch, ids, truth, hints) if len(ids) else None
    if found is None:
        return None
    name, own = found
    if fit is not None and not fit.is_fold and _ids(fit.rows) is not None and np.ndim(fit.labels) == 1:
        is_real = _ids(fit.rows) >= 0
        if tables.find_outcome(watch, _ids(fit.rows)[is_real], np.asarray(fit.labels)[is_real], [name]) is None:
            return None
    number = int(own[0] // ROWS_PER_TABLE)
    levels = tables.ranks(watch.tables[number].columns[name])
    return {"column": name, "ids": ids, "ids_in_its_table": own, "table": number, "levels": levels}


def _matrices(fit: Fit, behind: list[Prediction]) -> dict[str, Any]:
    assert fit.rows is not None
    names, labels = fit.rows.names, np.ravel(np.asarray(fit.labels).tolist())
    result = {"training": _matrix(fit.features, names), "labels": labels, "training_ids": fit.rows.ids}
    result["has_names"] = is_pandas(fit.features) and fit.features.ndim == 2 and fit.features.columns.dtype.kind == "O"
    if fit.is_fold:
        result["training_ids"] = behind[0].features.ids
    elif behind and behind[0].features is not None and behind[0].rows is not None:
        # A formula is given the whole table, outcome and all, and takes its own columns from it.
        is_alike = np.shape(behind[0].features)[1:] == np.shape(fit.features)[1:]
        if is_alike:
            result |= {"scored": _matrix(behind[0].features, names), "scored_ids": behind[0].rows.ids}
    return result


def _matrix(features: Any, names: tuple[str, ...] | None) -> list[dict[str, Any]] | None:
    if is_pandas(features):
        table = features.to_frame() if features.ndim == 1 else features
        return [_column(str(name), table.iloc[:, place]) for place, name in enumerate(table.columns)]
    if np.prod(np.shape(features)) > _MAX_DENSE_CELLS or len(np.shape(features)) > 2:
        return None
    values = features.toarray() if hasattr(features, "toarray") else np.asarray(features)
    values = values.reshape(len(values), -1)
    if names is None or len(set(names)) != values.shape[1]:
        names = tuple(f"{UNNAMED}{place + 1}" for place in range(values.shape[1]))
    return [_column(name, column) for name, column in zip(names, values.T)]


def _column(name: str, values: Any) -> dict[str, Any]:
    is_category = str(getattr(values, "dtype", "")) == "category"
    cells = np.asarray(values)
    if cells.dtype.kind != "O":
        return {"name": name, "values": cells, "is_category": is_category}
    is_missing = np.asarray(tables.is_missing(cells))
    present = np.array(cells[~is_missing].tolist())
    return {"name": name, "values": present, "is_missing": is_missing, "is_category": is_category}
