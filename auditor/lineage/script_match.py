"""Whether the training script is about the audited model and table. One that is not can clear nothing."""

import ast
import contextlib
import inspect
from itertools import combinations
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets

from auditor.errors import InputError
from auditor.estimators.introspection import is_search, pipeline_steps, walk_estimators
from auditor.inputs.case import Case
from auditor.inputs.files import is_path
from auditor.inputs.tables.table import read_table
from auditor.lineage.facts import UNSTATED, Construction, ScoredModel, ScriptFacts
from auditor.lineage.vocabulary import LABEL_FREE_TRANSFORM, SELECTOR, SUPERVISED_TRANSFORM
from auditor.names import fold
from auditor.tasks.outcome import UNNAMED_OUTCOME
from auditor.wording import listed

# Made by a function, or by the library, so that a script need not name them.
_HOLDERS = ("ColumnTransformer", "FeatureUnion")
_TRANSFORMS = (SELECTOR, SUPERVISED_TRANSFORM, LABEL_FREE_TRANSFORM)
_CHANGE_NO_SCORE = {"random_state", "random_seed", "seed", "n_jobs", "thread_count", "verbose", "verbosity", "silent"}
_BUNDLED = ("load_breast_cancer", "load_diabetes", "load_digits", "load_iris", "load_wine")
# Cleaning may change some columns and drop or add rows, but a table of other cases shares next to no pairs of values.
_COLUMNS_COMPARED, _MIN_SHARED_ROWS = 6, 0.5


def mismatch(case: Case, facts: ScriptFacts) -> str | None:
    """Return a sentence on how the script differs from what was audited, or None if it is about them."""
    return _other_model(case, facts) or _other_table(case, facts)


def reads_this_very_file(case: Case, facts: ScriptFacts) -> bool:
    """Return whether the audited table is the script's input, and so holds nothing that the script did to it."""
    return is_path(case.options.data) and Path(case.options.data).name in _names(facts.files - facts.written)


def _names(paths: frozenset[str]) -> set[str]:
    return {PureWindowsPath(path).name for path in paths}  # it splits at either kind of slash


def _other_model(case: Case, facts: ScriptFacts) -> str | None:
    if case.stored is not None:
        return None
    *transformers, last = pipeline_steps(case.model.estimator)
    kind, built = type(last).__name__, {each.name for each in facts.constructions}
    if kind not in facts.scored_classes:
        return f"The script scores no {kind}, which is what the audited model is."
    absent = [name for name in (type(step).__name__ for step in transformers) if name not in {*built, *_HOLDERS}]
    if absent:
        return f"The audited model holds {listed(absent)}, which the script never makes."
    differences = [_what_else(case, each) for each in facts.scored if kind in each.classes]
    if all(differences):
        return min(filter(None, differences))
    if (
        facts.changes_settings
        or any(map(is_search, walk_estimators(case.model.estimator)))
        or not hasattr(last, "get_params")
    ):
        return None
    differing = min((_differing_settings(last, each) for each in facts.constructions if each.name == kind), key=len)
    if differing:
        return f"The script's {kind} differs from the audited one in {listed(differing)}."
    return None


def _what_else(case: Case, scored: ScoredModel) -> str | None:
    """Return a sentence on a step that the audited model lacks, or on columns that the script's model does."""
    held = {type(part).__name__ for part in walk_estimators(case.model.estimator)}
    if extra := sorted(name for name in scored.classes - held if any(each.fullmatch(name) for each in _TRANSFORMS)):
        return f"The script's model holds {listed(extra)}, and the audited one does not."
    taken = set(case.columns.taken)
    # A column that was renamed, or spread into dummies, is not among the model's.
    if scored.columns <= taken and 0 < len(scored.columns) < len(taken) / 2:
        return f"The script's model takes {len(scored.columns)} columns, and the audited one {len(taken)}."
    return None


def _differing_settings(estimator: Any, call: Construction) -> list[str]:
    parameters = inspect.signature(type(estimator)).parameters
    stated = dict(zip(parameters, call.positional, strict=False)) | dict(call.keywords)
    # Other libraries fill in settings as they fit, and `**options` may hold any.
    if type(estimator).__module__.startswith("sklearn.") and "**" not in stated:
        stated = {name: each.default for name, each in parameters.items()} | stated
    return [
        name
        for name, value in estimator.get_params(deep=False).items()
        if name not in _CHANGE_NO_SCORE
        and stated.get(name, UNSTATED) is not UNSTATED
        and isinstance(value, str | int | float | None)
        and value == value  # NaN equals nothing
        and value != stated[name]
    ]


def _other_table(case: Case, facts: ScriptFacts) -> str | None:
    names_outcome = fold(case.outcome.name) in map(fold, facts.outcomes)
    if facts.outcomes and case.outcome.name != UNNAMED_OUTCOME and not names_outcome:
        return f"The script predicts {listed(sorted(facts.outcomes))}, not {case.outcome.name}."
    audited = {
        Path(path).name for path in (case.options.data, case.options.test, case.options.predictions) if is_path(path)
    }
    tables = _tables_read(case, facts)
    if any(_shares_rows(case, table) for table in tables):
        return None
    # A name is enough only where the file is not at hand to show that it is another table.
    if audited & _names(facts.files) and (not tables or _reads_one_of(case, facts)):
        return None
    if not facts.files and _mentions(case, case.outcome.name) and any(_mentions(case, name) for name in audited):
        return None  # such as in the defaults of its arguments
    if facts.files or facts.loaders:
        sources = listed(sorted(_names(facts.files) | facts.loaders), most=3)
        return f"The script reads {sources}, which could not be shown to be the audited table."
    if names_outcome:
        return None
    return "The script names neither the audited table nor its outcome."


def _mentions(case: Case, name: str) -> bool:
    assert case.script is not None
    nodes = (node for block in case.script.blocks for node in ast.walk(block.tree))
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    return name in _names(frozenset(texts))


def _reads_one_of(case: Case, facts: ScriptFacts) -> bool:
    audited = (case.options.data, case.options.test, case.options.predictions)
    return any(Path(path).resolve() in _files_read(case, facts) for path in audited if is_path(path))


def _files_read(case: Case, facts: ScriptFacts) -> list[Path]:
    """Return the script's files that are at hand. A path that leads out of the project is not followed."""
    assert case.script is not None
    folders = [case.script.path.resolve().parent, Path.cwd().resolve()]
    paths = {(folder / name).resolve() for name in facts.files if "\0" not in name for folder in folders}
    inside = (path for path in sorted(paths) if any(map(path.is_relative_to, folders)))
    return [path for path in inside if ".git" not in path.parts and path.is_file()]


def _tables_read(case: Case, facts: ScriptFacts) -> list[pd.DataFrame]:
    tables = [getattr(datasets, name)(as_frame=True).data for name in _BUNDLED if name in facts.loaders]
    for path in _files_read(case, facts):
        with contextlib.suppress(InputError):  # a file that is no table links the script to nothing
            tables.append(read_table(path, None, "data", encoding=case.options.encoding).frame)
    return tables


def _shares_rows(case: Case, other: pd.DataFrame) -> bool:
    if case.outcome.name in other and np.array_equal(other[case.outcome.name], case.outcome.labels):
        return True
    if other.shape == (case.rows, len(case.columns.candidates)) and not other.columns.isin(case.table.columns).any():
        other = other.set_axis(list(case.columns.candidates), axis=1)  # the audited table came as an array
    shared = case.table[[name for name in case.columns.candidates if name in other]]
    varied = shared.iloc[:, :100].nunique().nlargest(_COLUMNS_COMPARED).index

    def share_found(own: pd.DataFrame) -> float:
        own_rows, other_rows = (
            pd.util.hash_pandas_object(table.round(6).astype(str), index=False) for table in (own, other[own.columns])
        )
        return float(own_rows.isin(other_rows).mean())

    def is_shared(pair: pd.DataFrame) -> bool:
        """Coarse columns meet by chance, so the pair is held against itself with one column moved down a row."""
        chance = share_found(pair.assign(**{pair.columns[0]: np.roll(pair.iloc[:, 0], 1)}))
        return share_found(pair) > chance + _MIN_SHARED_ROWS * (1 - chance)

    return any(is_shared(shared[list(names)]) for names in combinations(varied, 2))
