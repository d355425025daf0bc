"""Matching the table's columns to the ones that the model takes."""

from dataclasses import dataclass

import pandas as pd

from auditor.errors import InputError
from auditor.estimators.introspection import pipeline_steps
from auditor.inputs.models.model import Model
from auditor.inputs.tables.table import Table, find_column, is_unnamed
from auditor.names import Lookup, bare
from auditor.privacy import listed_columns, looks_like_data
from auditor.wording import counted, listed, nearest, suggestion

_ROWS_TO_TRY = 200


@dataclass(frozen=True)
class Columns:
    taken: tuple[str, ...]  # by the model, in its order
    candidates: tuple[str, ...]  # every column that the author could have used
    ignored: tuple[str, ...]
    dummies: dict[str, str]  # the text column behind each indicator column made here
    notices: tuple[str, ...]
    were_ignored_candidates: bool = False  # the model's columns bear the mark of a choice that included them
    mismatch: str | None = None  # the refusal, unless the model itself can show which columns it takes


def match_columns(
    frame: pd.DataFrame,
    table: Table,
    model: Model,
    *,
    ignore: tuple[str, ...],
    stated: tuple[str, ...],
    structural: list[str],
    described_by: tuple[str, ...],
) -> tuple[pd.DataFrame, Columns]:
    """Return the rows under the model's own column names, and the part that each column plays."""
    ignored = tuple(find_column(frame, name, table.name) for name in ignore)
    never = {table.target, *ignored, *structural, *filter(is_unnamed, frame.columns)}
    dummies: dict[str, str] = {}
    notices = []
    if model.column_names is not None and table.has_names:
        taken = model.column_names
        frame, dummies = _with_dummies(_respelled(frame, taken), taken, never)
        _refuse_missing(frame, taken, table.name)
        if dummies:
            notices.append(f"Indicator columns were made from {listed(dict.fromkeys(dummies.values()))}.")
    else:
        usable = [column for column in frame.columns if column not in never]
        if model.width == len(usable) + len(structural):
            usable = [column for column in frame.columns if column in usable or column in structural]
        # A column may have been added to the table only to name subgroups.
        others = [column for column in usable if bare(column) not in map(bare, described_by)]
        usable = others if model.width == len(others) else usable
        taken = tuple(find_column(frame, name, table.name) for name in stated) or tuple(usable)
        if model.form == "text" and len(taken) > 1:
            taken = (_column_of_documents(frame, taken, model),)
            return frame, Columns(taken, taken, ignored, {}, (f"The model reads text, and was given {taken[0]}.",))
        if model.width is not None and model.width != len(taken):
            mismatch = (
                f"{model.name} takes {counted(model.width, 'column')} by position, but {len(taken):,} are on offer. "
                "List the model's columns in order with --columns, or name the others with --ignore."
            )
            if stated or model.column_names is not None or model.width > len(taken):
                raise InputError(mismatch)
            return frame, Columns((), taken, ignored, {}, (), mismatch=mismatch)
        if model.column_names is not None:
            frame, taken = frame.rename(columns=dict(zip(taken, model.column_names, strict=True))), model.column_names
            notices.append("The data has no column names, so its columns were taken in the model's order.")
        elif table.has_names and not stated:
            notices.append(
                "The model has no column names, so it was given the table's, in order: "
                f"{listed_columns(frame[list(taken)])}."
            )
    candidates = tuple(column for column in frame.columns if column not in never and column not in dummies.values())
    return frame, Columns(taken, candidates, ignored, dummies, tuple(notices))


def _column_of_documents(frame: pd.DataFrame, offered: tuple[str, ...], model: Model) -> str:
    """Return the column in which the model's vectoriser finds far more of its words than in any other."""
    vectoriser, words = pipeline_steps(model.estimator)[0], {}
    known, analyse = getattr(vectoriser, "vocabulary_", None), vectoriser.build_analyzer()
    for name, cells in frame[list(offered)].head(_ROWS_TO_TRY).select_dtypes(exclude=["number", "bool"]).items():
        words[str(name)] = sum(known is None or word in known for cell in cells.dropna() for word in analyse(str(cell)))
    best, second = [*sorted(words.values(), reverse=True), 0, 0][:2]
    if best <= 2 * second:
        raise InputError(
            f"{model.name} reads one column of text. Say which with --columns: {listed_columns(frame[list(offered)])}."
        )
    return max(words, key=words.__getitem__)


def _respelled(frame: pd.DataFrame, wanted: tuple[str, ...]) -> pd.DataFrame:
    lookup = Lookup(frame.columns.difference(list(wanted)))
    return frame.rename(columns={lookup.find(name): name for name in wanted if name not in frame.columns})


def _with_dummies(
    frame: pd.DataFrame, wanted: tuple[str, ...], never: set[str | None]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Make the indicator columns of an author who ran `pandas.get_dummies` before fitting."""
    missing = set(wanted) - set(frame.columns)
    sources = [
        column
        for column in frame.columns.difference(list(wanted), sort=False)
        if column not in never and any(name.startswith(f"{column}_") for name in missing)
    ]
    made = {column: pd.get_dummies(frame[column], prefix=column) for column in sources}
    made = {column: each for column, each in made.items() if missing.intersection(each.columns)}
    for column, indicators in made.items():
        # Of two indicators, one is enough: a ranking would otherwise count the column twice.
        if indicators.shape[1] == 2:
            made[column] = indicators[[name for name in indicators.columns if name in missing]]
    dummies = {str(name): column for column, indicators in made.items() for name in indicators.columns}
    return pd.concat([frame, *made.values()], axis=1), dummies


def _refuse_missing(frame: pd.DataFrame, wanted: tuple[str, ...], name: str) -> None:
    missing = [column for column in wanted if column not in frame.columns]
    if missing:
        others = list(frame.columns.difference(list(wanted)))
        remedy = "Give the table that the model was trained from."
        if nearest(missing[0], others) and not looks_like_data(others):
            remedy = suggestion(missing[0], others)
        raise InputError(
            f"{name} lacks {counted(len(missing), 'column')} that the model takes: {listed(missing)}. {remedy}"
        )
