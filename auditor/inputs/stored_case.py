"""The case of predictions that were handed over in place of a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.inputs.case import Case, StoredPredictions
from auditor.inputs.config.options import Options
from auditor.inputs.design import Holdout, Split
from auditor.inputs.scoring_terms import outcome_and_metric
from auditor.inputs.structure import read_structure
from auditor.inputs.tables.columns import Columns
from auditor.inputs.tables.held_out import Joined
from auditor.inputs.tables.resamples import repeats_in
from auditor.inputs.tables.stored import outcome_column, read_stored
from auditor.inputs.tables.table import Table, read_table


def case_from_predictions(options: Options, metrics: Sequence[str]) -> Case:
    if any(each is not None for each in (options.test, options.test_sheet, options.test_size, options.split_seed)):
        raise InputError("Every row of --predictions is scored, so leave out --test, --test-size and --split-seed.")
    stored = read_table(options.predictions, None, "predictions", encoding=options.encoding, sheet=options.sheet)
    tables, frame = [stored], stored.frame
    if options.data is not None:
        tables.append(read_table(options.data, None, "data", encoding=options.encoding))
        frame = _beside(stored, tables[1].frame)
    target = outcome_column(frame, stored.name) if options.target is None else options.target
    table = read_table(frame, target, "predictions", encoding=options.encoding)
    outcome, metric, weights = outcome_and_metric(
        options, None, metrics, Joined(table.frame, table.outcome), stored.name
    )
    structure = read_structure(table.frame, stored.name, group=options.group, time=options.time)
    aside = {table.target, *structure.columns, *weights}
    own = table.frame[[column for column in stored.frame.columns if column not in (*aside, *options.by)]]
    predictions, notice = read_stored(own, stored.name, outcome, options.predicted)
    first, *later = repeats_in(table.frame, stored.name) or [np.arange(len(own))]
    if later:
        notice += f" Its {len(own):,} rows are {len(first):,} cases, each scored up to {1 + len(later)} times."
    rows, is_out_of_fold = np.arange(len(first)), options.claimed_cv is not None or bool(later)
    others = tuple(column for column in table.frame.columns if column not in aside and column not in own)
    return Case(
        table=table.frame.iloc[first].reset_index(drop=True),
        columns=Columns((), others, (), {}, ()),
        outcome=outcome.at(first),
        structure=structure.at(first),
        unlabelled=table.unlabelled,
        predictor=StoredPredictions(stored.name, predictions.at(first), tuple(map(predictions.at, later))),
        design=Holdout(len(rows), Split(rows[:0], rows), is_file=True, is_out_of_fold=is_out_of_fold),
        metric=metric,
        options=options,
        inputs=tuple(each.hash for each in tables),
        notices=(*(each for own in (*tables, table) for each in own.notices), notice),
    )


def _beside(stored: Table, data: pd.DataFrame) -> pd.DataFrame:
    """Return the predictions with the data's other columns. It has a row for each case, or each prediction."""
    frame, repeats = stored.frame, repeats_in(stored.frame, stored.name)
    positions = np.arange(len(frame))
    if repeats is not None and len(repeats[0]) == len(data):
        for rows in repeats:
            positions[rows] = np.arange(len(data))
    elif len(data) != len(frame):
        raise InputError(
            f"With --predictions, --data must hold the same {len(frame):,} rows in the same order, or be left out."
        )
    return pd.concat(
        [frame, data.drop(columns=frame.columns, errors="ignore").iloc[positions].set_axis(frame.index)], axis=1
    )
