"""The case that a run leaves: its model and the table that the model was given, or else only its predictions."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from auditor.errors import AuditorError, InputError
from auditor.estimators.calls import call_model, quietly
from auditor.estimators.recipe import RecipeMaker
from auditor.inputs.case import Case, StoredPredictions, as_model_takes
from auditor.inputs.design import CrossValidation, Design, Holdout, Split
from auditor.inputs.models.model import Model, read_model
from auditor.inputs.structure import read_structure
from auditor.inputs.tables.columns import Columns
from auditor.inputs.watched import Figure
from auditor.lineage.watched.baseline import Baseline
from auditor.lineage.watched.observation import as_frame
from auditor.lineage.watched.readings import Reading
from auditor.lineage.watched.row_leaks import rows_used
from auditor.lineage.watched.session import Session
from auditor.stats.types import Array
from auditor.tasks.outcome import Outcome, label_key
from auditor.tasks.predict import predict
from auditor.tasks.predictions import Predictions, joined
from auditor.version import library_versions

# The column of a captured table that holds each row's id, until the case is complete.
ROW_ID = "auditor row id"
_MAX_THRESHOLD_DIGITS = 6
_AS_NEAR_AS_A_REFIT = 0.03  # of the score, for a model of another version that was fitted afresh


def case_with_model(session: Session, run: Baseline) -> Case | str:
    """Return the case of the captured model, or a clause on why this process cannot take that model over."""
    capture, score = run.capture, run.score
    if _has_folds_by_hand(run) and not _first_fold_holds_every_row(run):
        return "the script fits each fold's model itself, on rows of its own choice"
    if capture.model is None or capture.training is None or score.ids is None:
        return "its model is not a scikit-learn estimator, or its training rows were lost"
    try:
        with quietly():
            return _with_model(session, run)
    except _BadOptionError:
        raise
    except AuditorError as error:
        theirs, ours = score.seen.versions.get("sklearn"), library_versions()["scikit-learn"]
        if theirs not in (None, ours):
            return f"the script ran on scikit-learn {theirs}, and auditor has {ours}"
        if isinstance(error, _OtherPredictionsError):
            return "the scored predictions are not the model's own output"
        return "its model holds code that auditor does not load, or needs other libraries"


def _has_folds_by_hand(run: Baseline) -> bool:
    return len(run.score.fits) > 1 and not all(fit.is_fold for fit in run.score.fits)


def _first_fold_holds_every_row(run: Baseline) -> bool:
    """Return whether the first fold's two sides can stand for the table that all the folds were cut from."""
    capture, fits = run.capture, run.score.fits
    if capture.scored is None or not run.is_clean.all() or any(fit.ids is None for fit in fits):
        return False
    used = rows_used(run.score)
    is_covered = np.isin(used[used >= 0], [*capture.training_ids, *capture.scored_ids]).all()
    return bool(is_covered) and len({fit.name for fit in fits}) == 1


class _OtherPredictionsError(AuditorError):
    """The script changed the model's predictions, or their labels, before it scored them."""


class _BadOptionError(InputError):
    """A column that the reviewer named cannot be used."""


def _with_model(session: Session, run: Baseline) -> Case:
    capture, is_holdout = run.capture, not run.score.is_cross_validated and run.is_clean.any()
    features, labels, ids = as_frame(capture.training or []), capture.labels, capture.training_ids
    real = np.sort(np.unique(ids, return_index=True)[1])
    real = real[ids[real] >= 0]
    features, labels, ids = features.iloc[real], labels[real], ids[real]
    if len(labels) != len(features):
        raise _OtherPredictionsError
    outcome, training = _outcome_of(labels, run.reading.outcome), np.arange(len(ids))
    scored = np.flatnonzero(run.is_clean)
    if _has_folds_by_hand(run):
        scored = rows_of(run.ids, np.intersect1d(capture.scored_ids, run.ids))
    if is_holdout or _has_folds_by_hand(run):
        if capture.scored is None or not np.isin(run.ids[scored], capture.scored_ids).all():
            raise _OtherPredictionsError
        test = as_frame(capture.scored).iloc[rows_of(capture.scored_ids, run.ids[scored])]
        if test.shape[1] != features.shape[1]:
            raise _OtherPredictionsError
        categories = features.select_dtypes("category").columns
        features = pd.concat([features, test.set_axis(features.columns, axis=1)])
        features = features.astype(dict.fromkeys(categories, "category"))
        ids = np.concatenate([ids, run.ids[scored]])
        outcome = _outcome_of(np.concatenate([outcome.labels, run.reading.outcome.labels[scored]]), outcome)
    design: Design = _cross_validation(run, ids, outcome)
    if is_holdout:
        split = Split(training, np.arange(len(training), len(ids)))
        design = Holdout(len(scored), split, is_file=True, is_watched=True)
    features = features.reset_index(drop=True)
    model = _loaded(session, run, features, outcome, training)
    case = _case(session, run, features, ids, outcome, model, design)
    if not is_holdout:
        return case
    return _as_the_script_predicts(case, run.reading.folds[0].at(run.is_clean))


def rows_of(ids: Array, wanted: Array) -> Array:
    """Return the position at which each wanted id first occurs."""
    distinct, first = np.unique(ids, return_index=True)
    return np.asarray(first[np.searchsorted(distinct, wanted)])


def _outcome_of(labels: Array, like: Outcome) -> Outcome:
    if not like.task.has_classes:
        if labels.dtype.kind not in "biuf":
            raise _OtherPredictionsError
        return replace(like, labels=labels.astype(float), truth=labels.astype(float))
    positions = {label_key(label): position for position, label in enumerate(like.classes)}
    distinct, codes = np.unique(labels, return_inverse=True)
    if not all(label_key(label) in positions for label in distinct):
        raise _OtherPredictionsError
    truth = np.array([positions[label_key(label)] for label in distinct])[codes]
    return replace(like, labels=np.array(like.classes)[truth], truth=truth.astype(like.truth.dtype))


def _cross_validation(run: Baseline, ids: Array, outcome: Outcome) -> CrossValidation:
    score = run.score
    if not score.is_cross_validated or not run.is_clean.all():
        return CrossValidation(outcome.task.fold_scheme)
    pairs = [
        (score.seen.fits[part.fit].ids, each.ids[part.positions])
        for each in score.evaluations
        for part in each.parts
        if part.fit is not None
    ]
    splits = tuple(Split(*(rows_of(ids, side[side >= 0]) for side in pair)) for pair in pairs)
    folds = max(2, round(len(ids) / len(splits[0].test)))
    if folds == len(ids):
        return CrossValidation("loo", folds, is_stated=True, splits=splits)
    strata = outcome.task.strata(outcome.truth)
    counts = np.array([np.bincount(strata[each.test], minlength=strata.max() + 1) for each in splits])
    is_stratified = outcome.task.has_classes and np.ptp(counts, axis=0).max() <= 1
    return CrossValidation("stratified" if is_stratified else "kfold", folds, is_stated=True, splits=splits)


def _loaded(session: Session, run: Baseline, features: pd.DataFrame, outcome: Outcome, training: Array) -> Model:
    """The model comes from the script's process, so it is read as any file is: under the allow-list, and by version."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.pkl")).write_bytes(run.capture.model.tobytes())
        model = read_model(path, trust=False, needs_fit=False)
    if run.score.fits[0].is_fold or model.saved_by:
        fresh = RecipeMaker(session.options.seed).fresh(model.estimator)
        form = replace(model, column_names=tuple(features.columns) if run.capture.has_names else None).form
        fitted = call_model(fresh.fit, as_model_takes(features.iloc[training].copy(), form), outcome.labels[training])
        model = replace(read_model(fitted, trust=False), saved_by=model.saved_by)
    if not model.can_refit or (model.task is not None and model.task != outcome.task):
        raise _OtherPredictionsError
    return replace(model, name=run.score.model, hash=None)


def _as_the_script_predicts(case: Case, watched: Predictions) -> Case:
    """Return the case, with the script's threshold if it has one of its own."""
    assert case.split is not None
    own = predict(case.model.estimator, case.features(), case.outcome).at(case.split.test)
    needs, truth = case.metric.needs, case.outcome.truth[case.split.test]
    tolerance = _AS_NEAR_AS_A_REFIT if case.model.saved_by else 1e-5
    theirs = case.metric.of(truth, watched.of_kind(needs))
    if own.has(needs) and np.isclose(case.metric.of(truth, own.of_kind(needs)), theirs, rtol=tolerance):
        return case
    if needs == "labels" and case.outcome.task.has_event and own.probabilities is not None:
        below, above = (
            own.probabilities[~watched.labels].max(initial=0),
            own.probabilities[watched.labels].min(initial=1),
        )
        for cut in (round((below + above) / 2, digits) for digits in range(1, _MAX_THRESHOLD_DIGITS)):
            if below < cut <= above:
                return replace(case, outcome=replace(case.outcome, threshold=float(cut)))
    raise _OtherPredictionsError


def case_with_predictions(session: Session, run: Baseline, scored: Reading, figure: Figure | None) -> Case:
    """Return the case of the figure's rows. With no figure, its predictions say nothing and are never scored."""
    ids, outcome = run.ids if scored is run.reading else scored.score.evaluations[0].ids, scored.outcome
    if figure is None:
        silent = np.zeros((len(ids), len(outcome.classes)) if len(outcome.classes) > 2 else len(ids))
        predictions = Predictions(np.zeros_like(outcome.truth), silent, None)
    else:
        wanted = np.concatenate([rows for rows, _ in figure.repeats[0]])
        ids, outcome = wanted, outcome.at(rows_of(ids, wanted))
        predictions = joined([each for _, each in figure.repeats[0]])
    rows = np.arange(len(ids))
    design = Holdout(
        len(ids), Split(rows[:0], rows), is_file=True, is_out_of_fold=run.score.is_cross_validated, is_watched=True
    )
    stored = StoredPredictions(run.score.model, predictions)
    return _case(session, run, pd.DataFrame(index=rows), ids, outcome, stored, design)


def raw_rows(run: Baseline, ids: Array) -> pd.DataFrame:
    """Return these rows as the script read them, without the outcome. It has no columns if they cannot be traced."""
    raw, column = as_frame(run.capture.raw), run.capture.outcome
    if run.score.ids is None or raw.empty:
        return pd.DataFrame(index=range(len(ids)))
    raw = raw.set_axis(run.capture.raw_ids).reindex(ids).reset_index(drop=True)
    return raw.drop(columns=[] if column is None else column.column, errors="ignore")


def _case(
    session: Session,
    run: Baseline,
    features: pd.DataFrame,
    ids: Array,
    outcome: Outcome,
    predictor: Model | StoredPredictions,
    design: Design,
) -> Case:
    raw, options, taken = raw_rows(run, ids), session.options, tuple(features.columns)
    try:
        structure = read_structure(raw, "The script's table", group=options.group, time=options.time)
    except InputError as error:
        raise _BadOptionError(str(error)) from None
    others = raw.drop(columns=list(taken), errors="ignore")
    texts = others.select_dtypes(exclude="number").columns
    dummies = {name: source for source in texts for name in taken if name.startswith(f"{source}_")}
    name = outcome.name if run.capture.outcome is None else run.capture.outcome.column
    return Case(
        table=pd.concat([features, others], axis=1).assign(**{ROW_ID: ids}),
        columns=Columns(taken, taken or tuple(others.columns), (), dummies, ()),
        outcome=replace(outcome, name=name),
        structure=structure,
        predictor=predictor,
        design=design,
        metric=run.reading.metric,
        options=options,
        inputs=(),
        notices=(),
    )
