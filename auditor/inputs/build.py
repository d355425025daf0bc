"""From the options to a case for each claim."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.inputs.case import Case, StoredPredictions
from auditor.inputs.claim import metric_name, parse_claim
from auditor.inputs.config.options import Options
from auditor.inputs.design import Holdout, Split, read_design
from auditor.inputs.files import hash_file, is_path
from auditor.inputs.limits import MAX_CLASSES
from auditor.inputs.models.model import Model, read_model
from auditor.inputs.scorers import read_metric, task_of_metric
from auditor.inputs.script import read_script
from auditor.inputs.structure import read_structure
from auditor.inputs.tables.cells import tidy_cells
from auditor.inputs.tables.columns import Columns, match_columns
from auditor.inputs.tables.held_out import Joined, join, read_test_table
from auditor.inputs.tables.stored import outcome_column, read_stored
from auditor.inputs.tables.table import Table, find_column, read_table
from auditor.inputs.trial_run import scorable
from auditor.privacy import MAX_HIDDEN_ROWS, common_levels
from auditor.stats.metrics.metric import Metric
from auditor.tasks import BINARY, MULTICLASS, REGRESSION
from auditor.tasks.outcome import Outcome, label_key, read_outcome, read_weights

_MIN_EVENTS, _MIN_ROWS = 3, 10


def build_cases(options: Options) -> list[Case]:
    """Return a case for each claim. They differ in nothing else."""
    metrics = [metric_name(text) for text in options.claim]
    if options.predictions is None:
        model = read_model(options.model, trust=options.trust, module=options.module, key=options.model_key)
        case = case_from_model(options, model, metrics)
    else:
        case = _from_predictions(options, metrics)
    claims = [parse_claim(text, case.outcome.task) for text in options.claim]
    if len({claim.metric.name for claim in claims}) < len(claims):
        raise InputError("Two claims name the same metric. Claim each metric once.")
    for claim in claims:
        _refuse_without_probabilities(case, claim.metric)
    if options.source is not None:
        script = read_script(Path(options.source), is_published=True)
        case = replace(case, script=script, inputs=(*case.inputs, script.hash))
    if options.module is not None:
        case = replace(case, inputs=(*case.inputs, hash_file("module", Path(options.module))))
    return [case.with_claim(claim) for claim in claims]


def build_for_curve(options: Options, sources: Sequence[Any], metric: str | None) -> list[Case]:
    """Return a case for each model, with a metric and no claim."""
    models = [
        read_model(each, trust=options.trust, module=options.module, key=options.model_key, needs_fit=False)
        for each in sources
    ]
    metric = metric or ("r2" if models[0].task == REGRESSION else "accuracy")
    table = read_table(options.data, options.target, "data", encoding=options.encoding)
    cases = [case_for_model(options, model, [metric], table) for model in models]
    for case in cases:
        if not case.can_refit:
            raise InputError(f"{case.model.name} cannot be cloned, and a curve needs it to be refitted.")
        _refuse_without_probabilities(case, case.metric)
    return cases


def case_for_model(options: Options, model: Model, metrics: Sequence[str], table: Table | None = None) -> Case:
    """Return what `case_from_model` does, or raise InputError if the model's columns are not plain from the table."""
    case = case_from_model(options, model, metrics, table)
    if case.columns.mismatch is not None:
        raise InputError(case.columns.mismatch)
    return case


def _refuse_without_probabilities(case: Case, metric: Metric) -> None:
    if case.stored:
        has_them = case.stored.has("probabilities")
    else:
        has_them = hasattr(case.model.estimator, "predict_proba")
    if metric.needs == "probabilities" and not has_them:
        raise InputError(
            f"{case.predictor.name} gives no probabilities, so it has no {metric.label}. Choose another metric."
        )


def case_from_model(options: Options, model: Model, metrics: Sequence[str], data: Table | None = None) -> Case:
    """Return the case of a model, scored by the first of `metrics`, with no claim."""
    data = data or read_table(options.data, options.target, "data", encoding=options.encoding)
    tables = [data]
    if options.test is None:
        joined = Joined(tables[0].frame, tables[0].outcome)
    else:
        tables.append(read_test_table(options))
        joined = join(tables[0], tables[1], model)
    name = tables[0].name
    outcome, metric, weights = _outcome(options, model, metrics, joined, name)
    structure = read_structure(joined.frame, name, group=options.group, time=options.time)
    frame, columns = match_columns(
        joined.frame,
        tables[0],
        model,
        ignore=options.ignore,
        stated=options.columns or model.listed_columns,
        structural=structure.columns + weights,
    )
    if not model.is_fitted and data.has_names:
        model, columns = replace(model, column_names=columns.taken), replace(columns, notices=())
    if is_path(options.data):
        frame, cell_notices = tidy_cells(frame, columns.taken, model, name)
    else:
        frame, cell_notices = (frame, ())
    notices = (*model.notices, *(each for table in tables for each in table.notices), *joined.notices)
    notices += (*outcome.notices, *columns.notices, *cell_notices)
    case = Case(
        table=frame,
        columns=columns,
        outcome=outcome,
        structure=structure,
        unlabelled=pd.concat([table.unlabelled for table in tables]),
        predictor=model,
        design=read_design(options, outcome, joined.split),
        metric=metric,
        options=options,
        inputs=tuple(filter(None, [model.hash, *(table.hash for table in tables)])),
        notices=notices,
    )
    if model.is_fitted and columns.mismatch is None:
        return scorable(case)
    return case


def _from_predictions(options: Options, metrics: Sequence[str]) -> Case:
    if options.test is not None or options.test_size is not None or options.split_seed is not None:
        raise InputError("Every row of --predictions is scored, so leave out --test, --test-size and --split-seed.")
    stored = read_table(options.predictions, None, "predictions", encoding=options.encoding)
    tables, frame = [stored], stored.frame
    if options.data is not None:
        tables.append(read_table(options.data, None, "data", encoding=options.encoding))
        if len(tables[1].frame) != len(frame):
            raise InputError(
                f"With --predictions, --data must hold the same {len(frame):,} rows in the same order, or be left out."
            )
        frame = pd.concat([frame, tables[1].frame.drop(columns=frame.columns, errors="ignore")], axis=1)
    if options.target is None:
        target = outcome_column(frame, stored.name)
    else:
        target = options.target
    table: Table = read_table(frame, target, "predictions", encoding=options.encoding)
    outcome, metric, weights = _outcome(options, None, metrics, Joined(table.frame, table.outcome), stored.name)
    structure = read_structure(table.frame, stored.name, group=options.group, time=options.time)
    aside = {table.target, *structure.columns, *weights}
    own = table.frame[[column for column in stored.frame.columns if column not in aside]]
    predictions, notice = read_stored(own, stored.name, outcome, options.predicted)
    rows = np.arange(len(own))
    design = Holdout(len(own), Split(rows[:0], rows), is_file=True, is_out_of_fold=options.claimed_cv is not None)
    columns = Columns(
        (), tuple(column for column in table.frame.columns if column not in aside and column not in own), (), {}, ()
    )
    return Case(
        table=table.frame,
        columns=columns,
        outcome=outcome,
        structure=structure,
        unlabelled=table.unlabelled,
        predictor=StoredPredictions(stored.name, predictions),
        design=design,
        metric=metric,
        options=options,
        inputs=tuple(each.hash for each in tables),
        notices=(*table.notices, notice),
    )


def _outcome(
    options: Options, model: Model | None, metric_names: Sequence[str], rows: Joined, name: str
) -> tuple[Outcome, Metric, list[str]]:
    """Return the outcome, the first metric, and the column of weights if there is one."""
    task, classes = task_of_metric(metric_names[0]), tuple[Any, ...]()
    if model is not None:
        task, classes = model.task or task, model.classes
    if task is None:
        classes = tuple({label_key(label): label for label in sorted(rows.outcome.unique(), key=str)}.values())
        task = BINARY if len(classes) <= 2 else MULTICLASS
        if len(classes) > MAX_HIDDEN_ROWS and 2 * len(common_levels(rows.outcome)) < len(classes):
            raise InputError(
                f"Most of the {len(classes):,} values of '{rows.outcome.name}' are too rare to be classes. "
                "Check --target."
            )
    if len(classes) > MAX_CLASSES:
        raise InputError(f"The outcome has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. Check --target.")
    metrics = [read_metric(each, task) for each in metric_names]
    strictest = max(metrics, key=lambda metric: metric.depends_on_positive)
    if options.threshold is not None:
        if not task.has_event:
            raise InputError("--threshold applies only to a model of two classes. Leave it out.")
        if model and hasattr(model.estimator, "predict_proba") and not 0 <= options.threshold <= 1:
            raise InputError(f"--threshold is a risk between 0 and 1, not {options.threshold:g}.")
        strictest = replace(strictest, label="threshold", depends_on_positive=True)
    outcome = read_outcome(rows.outcome, task, classes, options.positive, strictest)
    if len(outcome.truth) < _MIN_ROWS or (task.has_event and outcome.rarer_count() < _MIN_EVENTS):
        raise InputError(
            f"An audit needs at least {_MIN_ROWS} rows, and {_MIN_EVENTS} in the rarer class. {name} has too few."
        )
    if options.weights is None:
        return replace(outcome, threshold=options.threshold), metrics[0], []
    column = find_column(rows.frame, options.weights, name)
    return replace(outcome, threshold=options.threshold, weights=read_weights(rows.frame[column])), metrics[0], [column]
