"""The usual slips that turn an honest evaluation into a wrong number."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auditor.estimators.searches import tuners_of
from auditor.inputs.case import Case
from auditor.inputs.design import CrossValidation
from auditor.reconstruction.plausibility import claimed_protocol, usual_protocols
from auditor.refit.cache import RefitCache
from auditor.refit.experiment import Experiment
from auditor.refit.results import Fold, FoldPredictions
from auditor.tasks.predictions import Predictions

# Scores that a wrong claim might have are spread over about this much of the scale.
_SPAN_OF_SCORES = 0.3
# Stop trying slips once the chance that one of them matches by luck passes this.
_MAX_LUCK = 0.1


@dataclass(frozen=True)
class Mistake:
    description: str
    score: float


def training_score(refits: RefitCache) -> Mistake:
    rows = refits.case.train
    return Mistake(
        "the model's score on the rows that it was trained on", refits.saved_run(rows).score(refits.case.metric)
    )


def on_test_rows(refits: RefitCache, run: FoldPredictions) -> Mistake | None:
    case = refits.case

    def slips() -> Iterator[Mistake]:
        assert case.split is not None
        if not len(case.split.train):
            yield from _misreadings(case, run)
            yield from _other_metrics(case, run)
            return
        yield Mistake(
            "the score on the test rows of a model that was trained on them",
            refits.saved_run(case.split.test).score(case.metric),
        )
        yield training_score(refits)
        yield from _inner_scores(case)
        yield from _misreadings(case, run)
        everything = refits.saved_run(np.arange(case.rows)).score(case.metric)
        yield Mistake("the score on all rows, training rows included", everything)
        yield from _other_metrics(case, run)

    honest = run.score(case.metric)
    return _first_match(case, (slip for slip in slips() if slip.score != honest))


def on_unknown_rows(refits: RefitCache, experiment: Experiment) -> Mistake | None:
    case = refits.case

    def slips() -> Iterator[Mistake]:
        yield training_score(refits)
        yield from _inner_scores(case)
        runs = [refits.run(experiment, folds) for folds in usual_protocols(case)]
        for run in runs:
            best = case.metric.sign * np.nanmax(case.metric.sign * run.fold_scores(case.metric))
            yield Mistake("the best single fold, where the mean of the folds was wanted", float(best))
        for run in runs:
            yield from _misreadings(case, run)
        for run in runs:
            yield from _other_metrics(case, run)

    return _first_match(case, slips())


def mean_over_one_row_folds(refits: RefitCache, experiment: Experiment) -> Mistake | None:
    """Return the slip of averaging leave-one-out folds, if that gives the claim and pooling them does not."""
    case, metric = refits.case, refits.case.metric
    if not isinstance(case.design, CrossValidation) or case.design.scheme != "loo":
        return None
    run = refits.run(experiment, claimed_protocol(case, 1))
    # scikit-learn scores a fold on which the metric is undefined as 0.
    mean = float(np.nan_to_num(run.fold_scores(metric)).mean())
    if not case.claim.matches(mean) or case.claim.matches(run.score(metric)):
        return None
    return Mistake(f"the mean of the {metric.label} over folds of one row, where that metric means nothing", mean)


def _first_match(case: Case, slips: Iterator[Mistake]) -> Mistake | None:
    most_tries = int(_MAX_LUCK * _SPAN_OF_SCORES * case.claim.scale / (2 * case.claim.tolerance) + 1e-9)
    return next(
        (slip for _, slip in zip(range(most_tries), slips, strict=False) if case.claim.matches(slip.score)), None
    )


def _inner_scores(case: Case) -> Iterator[Mistake]:
    for tuner in [] if case.stored else tuners_of(case.model.estimator):
        for _, score in tuner.best_scores:
            yield Mistake(f"{tuner.name}'s {tuner.attribute}, the score that chose its settings", abs(score))


def _as_authors_average(run: FoldPredictions, case: Case) -> float:
    return float(run.averaged_scores(case.metric).mean())


def _misreadings(case: Case, run: FoldPredictions) -> Iterator[Mistake]:
    metric, outcome = case.metric, case.outcome
    if not outcome.task.has_event:
        return
    if metric.needs != "labels":
        score = _as_authors_average(run.changed(lambda fold: Fold(fold.rows, _hardened(fold.predictions))), case)
        yield Mistake(f"the {metric.label} computed from predicted labels, not from scores", score)
    if metric.depends_on_positive:
        own, other = _as_authors_average(run, case), _as_authors_average(run.from_other_side(), case)
        yield Mistake(f"the {metric.label} with the other class, {outcome.class_names[0]}, as positive", other)
        share = float(run.sample(metric, 0).truth.mean())
        yield Mistake(f"the {metric.label} of both classes, weighted by their size", share * own + (1 - share) * other)
        yield Mistake(f"the {metric.label} of both classes, averaged", (own + other) / 2)


def _hardened(predictions: Predictions) -> Predictions:
    return Predictions(predictions.labels, predictions.labels.astype(float), predictions.labels.astype(float))


def _other_metrics(case: Case, run: FoldPredictions) -> Iterator[Mistake]:
    for other in case.outcome.task.metrics:
        is_alike = other is not case.metric and other.is_error == case.metric.is_error
        if is_alike and run.supports(other):
            yield Mistake(f"the {other.label}, another metric", float(run.averaged_scores(other).mean()))
