"""Choosing, for each call that the author's code makes, what the watcher does in its place."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import learners, paths, replay, scoring, tables
from .rows import Site, is_pandas, length_of
from .state import Watch

Function = Callable[..., Any]
_METHODS: dict[str, Function] = {
    **dict.fromkeys(("fit", "fit_transform", "fit_predict", "partial_fit", "fit_regularized"), learners.fit),
    **dict.fromkeys(("predict", "predict_proba", "predict_log_proba", "decision_function"), learners.predict),
    **dict.fromkeys(("score", "evaluate"), scoring.score_method),
    "transform": learners.transform,
    "fit_resample": replay.resample,
}
_OF_SKLEARN: dict[str, Function] = {
    **dict.fromkeys(("train_test_split", "shuffle", "resample"), replay.split_arrays),
    **dict.fromkeys(("cross_val_score", "cross_validate", "cross_val_predict"), scoring.cross_validate),
}
_PANDAS_METHODS = {"drop", "dropna", "drop_duplicates", "query", "sample", "sort_values", "sort_index"}
WRITERS = (
    "to_csv",
    "to_excel",
    "to_parquet",
    "to_pickle",
    "to_json",
    "to_feather",
    "dump",
    "save",
    "makedirs",
    "mkdir",
)
_PLOTTING = ("seaborn", "matplotlib", "plotly", "missingno")
_PLOTS = ("hist", "boxplot", "scatter_matrix", "plot_tree", "plot_importance")


def intercepted(watch: Watch, site: Site, function: Any) -> Any:
    handler = _handler(site, function)
    return function if handler is None else partial(handler, watch, site, function)


def _handler(site: Site, function: Any) -> Function | None:
    name, owner = str(getattr(function, "__name__", site.name)), getattr(function, "__self__", None)
    is_method = owner is not None and not isinstance(owner, (type, type(sys)))
    module = type(owner).__module__ if is_method else str(getattr(function, "__module__", ""))
    package = module.partition(".")[0]
    if site.is_discarded and (package in _PLOTTING or name in _PLOTS or module.startswith("pandas.plotting")):
        return _skip
    if package in ("pandas", "numpy", "builtins", "random", "posix", "nt", "os", "io", "_io", "subprocess", "pathlib"):
        return _plain_handler(name, owner if is_method else None, package)
    if module.startswith(("sklearn.metrics", "imblearn.metrics")) and "pairwise" not in module:
        return None if isinstance(function, type) or name.startswith(("make_", "get_")) else scoring.metric
    if name.startswith(WRITERS):
        return tables.write
    if is_method and name == "split" and hasattr(owner, "get_n_splits"):
        return replay.splitter
    if is_method:
        return _METHODS.get(name)
    if module.startswith("sklearn.datasets") or name in ("load_dataset", "load"):
        return tables.read
    if package == "sklearn":
        return _OF_SKLEARN.get(name)
    if package in ("xgboost", "lightgbm", "catboost") and name == "train":
        return learners.fit
    if package in ("xgboost", "lightgbm", "catboost") and name.endswith(("DMatrix", "Dataset", "Pool")):
        return learners.data_set
    if package in ("keras", "tensorflow", "torch"):
        return _seeded_network
    return None


def _plain_handler(name: str, owner: Any, package: str) -> Function | None:
    if package == "pandas":
        if name.startswith("read_"):
            return tables.read
        if name == "merge":
            return replay.merge
        if name in _PANDAS_METHODS and is_pandas(owner):
            return _query if name == "query" else replay.pandas_method
    if name.startswith(WRITERS) and package != "pathlib":
        return tables.write
    if name in ("loadtxt", "genfromtxt", "load") and package == "numpy":
        return tables.read
    if name == "shuffle":
        return replay.shuffle_in_place
    if name in ("default_rng", "RandomState") or (name == "seed" and package in ("numpy", "random")):
        return _seeded
    if name == "extend" and type(owner) is list:
        return _extend
    if name == "sort" and length_of(owner) is not None:
        return _forget
    if package == "subprocess" or (name in ("system", "popen") and owner is None):
        return _skip_shell
    return None if owner is not None else _OF_FILES.get(name)


def _skip(*_: Any, **__: Any) -> None:
    """A plot that nothing uses is not drawn."""


def _skip_shell(watch: Watch, site: Site, function: Function, *arguments: Any, **_: Any) -> Any:
    note_shell(watch)
    results = {"run": subprocess.CompletedProcess(arguments, 0, "", ""), "check_output": b"", "getoutput": ""}
    return results.get(function.__name__, 0)


def note_shell(watch: Watch) -> None:
    watch.notices["Shell commands and installs were not run."] = None


def _query(watch: Watch, site: Site, method: Function, *arguments: Any, **keywords: Any) -> Any:
    """`query` looks for its variables in its caller's frame."""
    caller = sys._getframe(1)
    scopes = {"local_dict": caller.f_locals, "global_dict": caller.f_globals}
    return replay.pandas_method(watch, site, method, *arguments, **(scopes | keywords))


def _seeded(watch: Watch, site: Site, function: Function, *arguments: Any, **keywords: Any) -> Any:
    if any(each is not None for each in (*arguments, *keywords.values())):
        return function(*arguments, **keywords)
    return function(int(np.random.randint(2**31)))


def _seeded_network(watch: Watch, site: Site, function: Function, *arguments: Any, **keywords: Any) -> Any:
    """These libraries are seeded at their first use, since only the script imports them."""
    if not watch.job.get("has_seeded_networks"):
        watch.job["has_seeded_networks"] = True
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(watch.job["seed"])
        if "tensorflow" in sys.modules:
            sys.modules["tensorflow"].random.set_seed(watch.job["seed"])
    return function(*arguments, **keywords)


def _extend(watch: Watch, site: Site, method: Any, items: Any) -> None:
    target = method.__self__
    before, added, was_empty = watch.registry.get(target), watch.registry.get(items), not target
    method(items)
    if added is not None and was_empty:
        watch.registry.set(target, added)
    elif added is not None and before is not None:
        ids, predictions = np.concatenate([before.ids, added.ids]), before.predictions | added.predictions
        watch.registry.set(target, replace(added, ids=ids, predictions=predictions, steps=before.steps | added.steps))


def _forget(watch: Watch, site: Site, method: Any, *arguments: Any, **keywords: Any) -> Any:
    watch.registry.forget(method.__self__)
    return method(*arguments, **keywords)


def _open(watch: Watch, site: Site, function: Function, file: Any, mode: Any = "r", *rest: Any, **keywords: Any) -> Any:
    if isinstance(file, (str, os.PathLike)) and isinstance(mode, str):
        file = paths.writable(watch, file) if set(mode) & set("wax+") else paths.readable(watch, file)
    return function(file, mode, *rest, **keywords)


def _change_folder(watch: Watch, site: Site, function: Function, path: Any) -> None:
    if Path(path).is_dir():  # a folder of another machine is passed over, and its files are found by name
        function(path)


_OF_FILES: dict[str, Function] = {"open": _open, "chdir": _change_folder}
