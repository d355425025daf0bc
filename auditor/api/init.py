"""Drafting a claim file from a model and its table."""

import json
import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from threadpoolctl import threadpool_limits

from auditor.errors import InputError
from auditor.inputs.build import build_cases, case_from_model
from auditor.inputs.case import Case
from auditor.inputs.config.options import DOCS, Options, convert_options, flag, refuse_missing
from auditor.inputs.design import CrossValidation, Holdout
from auditor.inputs.models.model import Model, read_model
from auditor.inputs.tables.table import is_unnamed, read_table
from auditor.leakage.column_roles import possible_groups, possible_times
from auditor.policy import Policy
from auditor.reconstruction.replay import replay
from auditor.reconstruction.saved_steps import unexpected_rows
from auditor.refit.cache import Progress, RefitCache
from auditor.refit.experiment import RECIPE
from auditor.refit.folds import Folds
from auditor.stats.metrics import ACCURACY
from auditor.tasks import BINARY, MULTICLASS
from auditor.tasks.outcome import read_outcome
from auditor.wording import listed, number, on_one_line

_MAX_TO_IGNORE = 20


def draft_claim(given: dict[str, Any], folder: Path, progress: Progress | None = None) -> str:
    """Return a commented claim file, to be saved in `folder`. What was not given is worked out, or left as a hint."""
    refuse_missing(given, ("model", "data"))
    options = convert_options(given, Options)
    model = read_model(options.model, trust=options.trust, module=options.module, key=options.model_key)
    options = msgspec.structs.replace(options, target=options.target or _target(options, model))
    if options.claim:
        case = build_cases(options)[0]
    else:
        case = case_from_model(options, model, [(model.task or MULTICLASS).usual_metric])
    stated = {name: getattr(options, name) for name in DOCS if given.get(name) is not None and not DOCS[name].reviewer}
    stated = {"model": options.model, "data": options.data, "target": case.outcome.name} | stated
    comments = {name: DOCS[name].help for name in DOCS} | {"model": "The trained model.", "claim": "The claimed score."}
    if not given.get("claim"):
        stated["claim"] = f"{case.metric.name}={number(_score(case, progress)).replace(',', '')}"
        comments["claim"] = (
            "The score as measured when this file was written. Replace it with the figure that you quote."
        )
    blocks = ["# A claim for `auditor audit`. Paths are relative to this file."]
    blocks += [f"# {comments[name]}\n{_line(name, value, folder)}" for name, value in stated.items()]
    for comment, keys in _hints(case):
        if not keys.keys() & stated.keys():
            blocks.append(
                "\n".join(f"# {line}" for line in (on_one_line(comment), *(_line(*pair) for pair in keys.items())))
            )
    return "\n\n".join(blocks) + "\n"


def _target(options: Options, model: Model) -> str:
    """The outcome is the one column that the model does not take, and that holds what it predicts."""
    frame = read_table(options.data, None, "data", encoding=options.encoding, sheet=options.sheet).frame
    taken = model.column_names or options.columns or model.listed_columns
    indicators, suited = set(taken) - set(frame.columns), []
    for name in frame.columns.difference(list(taken), sort=False):
        if is_unnamed(name) or any(each.startswith(f"{name}_") for each in indicators):
            continue
        try:
            read_outcome(frame[name].dropna(), model.task or BINARY, model.classes, options.positive, ACCURACY)
        except (InputError, ValueError):
            continue
        suited.append(name)
    if len(suited) != 1:
        if suited:
            found = f"It could be {listed(suited)}."
        else:
            found = "No spare column holds what the model predicts."
        raise InputError(f"Cannot tell which column of {options.data} is the outcome. {found} Name it with --target.")
    return suited[0]


def _score(case: Case, progress: Progress | None) -> float:
    if case.columns.mismatch is not None:
        raise InputError(case.columns.mismatch)
    if case.split is None and not case.can_refit:
        raise InputError(f"{case.model.name} cannot be refitted, so it has no score to offer. Give one with --claim.")
    with closing(RefitCache(case, Policy(), progress)) as refits, threadpool_limits(1):
        if case.split is not None:
            return replay(refits).score
        return refits.score(RECIPE, Folds(refits.folds.scheme, refits.folds.count, seed=0, is_audits_own=True))


def _hints(case: Case) -> Iterator[tuple[str, dict[str, Any]]]:
    design = case.design
    if isinstance(design, CrossValidation) and not design.is_stated:
        yield "The claim is taken as cross-validated. Say how, if you know.", {"claimed_cv": f"{design.scheme}:5"}
        seen = unexpected_rows(case) or case.rows
        if seen < case.rows:
            why = f"The model was fitted on {seen:,} of the {case.rows:,} rows. If"
        else:
            why = "If instead"
        split = {"test_size": case.rows - seen if seen < case.rows else 0.2, "split_seed": 42}
        yield (
            f'{why} the score is from a train_test_split, give its settings, or test = "test.csv".',
            split | ({} if not case.outcome.task.has_classes else {"stratified": True}),
        )
    elif isinstance(design, Holdout) and design.split is None:
        yield "The split's random_state lets the audit find the very rows.", {"split_seed": 42}
    if case.outcome.task.has_event:
        yield "The label that is taken as the event.", {"positive": case.outcome.class_names[1]}
    if groups := [name for name in possible_groups(case) if name in case.table]:
        yield f"If rows of one {groups[0]} belong together, they must be kept to one fold.", {"group": groups[0]}
    if times := list(possible_times(case)):
        yield f"If the model is to predict the future, it must be tested on a later {times[0]}.", {"time": times[0]}
    unused = [name for name in case.columns.candidates if name not in case.columns.taken]
    if 0 < len(unused) <= _MAX_TO_IGNORE:
        yield "The model leaves these out. Keep in the list only those that were never candidates.", {"ignore": unused}
    yield (
        "With the training script, the audit can rule out leaks that leave no mark on the model.",
        {"source": "train.py"},
    )


def _line(name: str, value: Any, folder: Path | None = None) -> str:
    if folder is not None and DOCS[name].kind == "path":
        value = Path(os.path.relpath(value, folder)).as_posix()
    if name == "claim" and isinstance(value, tuple) and len(value) == 1:
        (value,) = value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # JSON's strings and lists are TOML's too, but for this one character.
    return f"{flag(name)[2:]} = {json.dumps(value, ensure_ascii=False)}".replace("\x7f", "\\u007f")
