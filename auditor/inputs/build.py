"""From the options to a case for each claim."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.inputs.case import Case
from auditor.inputs.cells import tidy_cells
from auditor.inputs.claim import Claim, metric_name, parse_claim
from auditor.inputs.columns import Columns, match_columns
from auditor.inputs.design import Holdout, Split, read_design
from auditor.inputs.files import hash_file, is_path
from auditor.inputs.held_out import Joined, join, read_test_table
from auditor.inputs.limits import MOST_CLASSES
from auditor.inputs.model import Model, read_model
from auditor.inputs.options import Options
from auditor.inputs.outcome import Outcome, label_key, read_outcome, read_weights
from auditor.inputs.privacy import MAX_HIDDEN_ROWS, common_levels
from auditor.inputs.scorers import task_of_metric
from auditor.inputs.script import read_script
from auditor.inputs.stored import outcome_column, read_stored
from auditor.inputs.structure import read_structure
from auditor.inputs.table import Table, find_column, read_table
from auditor.inputs.trial_run import scorable
from auditor.stats.metrics import Task

_LEAST_EVENTS, _LEAST_ROWS = 3, 10


def build_cases(options: Options) -> list[Case]:
    if options.predictions is None:
        model = read_model(options.model, trust=options.trust, module=options.module, key=options.model_key)
        case, claims = _from_model(
            options, model, read_table(options.data, options.target, "data", encoding=options.encoding)
        )
    else:
        case, claims = _from_predictions(options)
    if len({claim.metric.name for claim in claims}) < len(claims):
        raise InputError("Two claims name the same metric. Claim each metric once.")
    _refuse_without_probabilities(case, claims)
    if options.source is not None:
        script = read_script(Path(options.source), is_published=True)
        case = replace(case, script=script, inputs=(*case.inputs, script.hash))
    if options.module is not None:
        case = replace(case, inputs=(*case.inputs, hash_file("module", Path(options.module))))
    return [replace(case, claim=claim) for claim in claims]


def build_for_curve(options: Options, sources: Sequence[Any], metric: str | None) -> list[Case]:
    """A curve claims nothing, so each case carries only its metric."""
    models = [
        read_model(each, trust=options.trust, module=options.module, key=options.model_key, needs_fit=False)
        for each in sources
    ]
    metric = metric or ("r2" if models[0].task == "regression" else "accuracy")
    options = msgspec.structs.replace(options, claim=(f"{metric}=0",))
    table = read_table(options.data, options.target, "data", encoding=options.encoding)
    cases = [case_for_model(options, model, table) for model in models]
    for case in cases:
        if not case.model.can_refit:
            raise InputError(f"{case.model.name} cannot be cloned, and a curve needs it to be refitted.")
        _refuse_without_probabilities(case, [case.claim])
    return cases


def case_for_model(options: Options, model: Model, table: Table | None = None) -> Case:
    table = table or read_table(options.data, options.target, "data", encoding=options.encoding)
    case, _ = _from_model(options, model, table)
    if case.columns.mismatch is not None:
        raise InputError(case.columns.mismatch)
    return case


def _refuse_without_probabilities(case: Case, claims: list[Claim]) -> None:
    has_them = case.stored.has("probabilities") if case.stored else hasattr(case.model.estimator, "predict_proba")
    for metric in (claim.metric for claim in claims if claim.metric.needs == "probabilities" and not has_them):
        raise InputError(
            f"{case.model.name} gives no probabilities, so it has no {metric.label}. Choose another metric."
        )


def _from_model(options: Options, model: Model, data: Table) -> tuple[Case, list[Claim]]:
    tables = [data]
    if options.test is None:
        joined = Joined(tables[0].frame, tables[0].outcome)
    else:
        tables.append(read_test_table(options))
        joined = join(tables[0], tables[1], model)
    name = tables[0].name
    outcome, claims, weights = _outcome(options, model, joined, name)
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
    frame, cell_notices = tidy_cells(frame, columns.taken, model, name) if is_path(options.data) else (frame, ())
    notices = (*model.notices, *(each for table in tables for each in table.notices), *joined.notices)
    notices += (*outcome.notices, *columns.notices, *cell_notices)
    design, hashes = read_design(options, outcome, joined.split), (model.hash, *(table.hash for table in tables))
    case = Case(claims[0], model, frame, columns, outcome, design, structure, None, options, hashes, notices)
    case = replace(case, unlabelled=pd.concat([table.unlabelled for table in tables]))
    return scorable(case) if model.is_fitted and columns.mismatch is None else case, claims


def _from_predictions(options: Options) -> tuple[Case, list[Claim]]:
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
    target = outcome_column(frame, stored.name) if options.target is None else options.target
    table: Table = read_table(frame, target, "predictions", encoding=options.encoding)
    model = Model(object(), stored.name, stored.hash, None)
    outcome, claims, weights = _outcome(options, model, Joined(table.frame, table.outcome), stored.name)
    structure = read_structure(table.frame, stored.name, group=options.group, time=options.time)
    aside = {table.target, *structure.columns, *weights}
    own = table.frame[[column for column in stored.frame.columns if column not in aside]]
    predictions, notice = read_stored(own, stored.name, outcome, options.predicted)
    rows = np.arange(len(own))
    design = Holdout(len(own), Split(rows[:0], rows), is_file=True, is_out_of_fold=options.claimed_cv is not None)
    columns = Columns(
        (), tuple(column for column in table.frame.columns if column not in aside and column not in own), (), {}, ()
    )
    hashes, notices = tuple(each.hash for each in tables), (*table.notices, notice)
    case = Case(claims[0], model, table.frame, columns, outcome, design, structure, None, options, hashes, notices)
    return replace(case, stored=predictions, unlabelled=table.unlabelled), claims


def _outcome(options: Options, model: Model, rows: Joined, name: str) -> tuple[Outcome, list[Claim], list[str]]:
    """Return the outcome, the claims about it, and the column of weights if there is one."""
    task: Task | None = model.task or task_of_metric(metric_name(options.claim[0]))
    classes = model.classes
    if task is None:
        classes = tuple({label_key(label): label for label in sorted(rows.outcome.unique(), key=str)}.values())
        task = "binary" if len(classes) <= 2 else "multiclass"
        if len(classes) > MAX_HIDDEN_ROWS and 2 * len(common_levels(rows.outcome)) < len(classes):
            raise InputError(
                f"Most of the {len(classes):,} values of '{rows.outcome.name}' are too rare to be classes. "
                "Check --target."
            )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The outcome has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. Check --target."
        )
    claims = [parse_claim(text, task) for text in options.claim]
    strictest = max((claim.metric for claim in claims), key=lambda metric: metric.depends_on_positive)
    if options.threshold is not None:
        if task != "binary":
            raise InputError("--threshold applies only to a model of two classes. Leave it out.")
        if hasattr(model.estimator, "predict_proba") and not 0 <= options.threshold <= 1:
            raise InputError(f"--threshold is a risk between 0 and 1, not {options.threshold:g}.")
        strictest = replace(strictest, label="threshold", depends_on_positive=True)
    outcome = read_outcome(rows.outcome, task, classes, options.positive, strictest)
    if len(outcome.truth) < _LEAST_ROWS or (task == "binary" and outcome.rarer_count() < _LEAST_EVENTS):
        raise InputError(
            f"An audit needs at least {_LEAST_ROWS} rows, and {_LEAST_EVENTS} in the rarer class. {name} has too few."
        )
    if options.weights is None:
        return replace(outcome, threshold=options.threshold), claims, []
    column = find_column(rows.frame, options.weights, name)
    return replace(outcome, threshold=options.threshold, weights=read_weights(rows.frame[column])), claims, [column]
