"""Metrics over any number of classes. Two-class problems have the averaged ones too."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from auditor.stats import scores
from auditor.stats.intervals import IntervalMethod, Sample, bootstrap_of, no_narrower_than, wilson_on
from auditor.stats.metrics import binary
from auditor.stats.metrics.metric import Metric
from auditor.stats.proportion import wilson
from auditor.stats.scores import ratio
from auditor.stats.types import Array, Interval, IntervalAtZ, Score

# Takes the weight of rows in each class that are called rightly, that are in it, and that are called it.
ByClass = Callable[[Array, Array, Array], Array]


def _tallies(truth: Array, labels: Array, weights: Array) -> tuple[Array, Array, Array]:
    size = int(max(truth.max(), labels.max())) + 1

    def tally(classes: Array, amounts: Array) -> Array:
        lines = [np.bincount(classes, line, size) for line in np.atleast_2d(amounts)]
        return np.reshape(lines, (*amounts.shape[:-1], size))

    return tally(truth, weights * (truth == labels)), tally(truth, weights), tally(labels, weights)


def _averaged(by_class: ByClass, average: str, truth: Array, labels: Array, weights: Array) -> Array:
    right, actual, called = _tallies(truth, labels, weights)
    if average == "micro":
        return by_class(right.sum(axis=-1), actual.sum(axis=-1), called.sum(axis=-1))
    # As in scikit-learn, a class counts if it occurs or is called, and scores zero where it is undefined.
    shares = {"weighted": actual, "macro": actual + called > 0, "balanced": actual > 0}[average]
    return ratio((np.nan_to_num(by_class(right, actual, called)) * shares).sum(axis=-1), shares.sum(axis=-1))


def _chance_corrected(is_kappa: bool, truth: Array, labels: Array, weights: Array) -> Array:
    right, actual, called = _tallies(truth, labels, weights)
    total, by_chance = actual.sum(axis=-1), (actual * called).sum(axis=-1)
    excess = right.sum(axis=-1) * total - by_chance
    if is_kappa:
        return ratio(excess, total**2 - by_chance)
    spreads = (total**2 - (called**2).sum(axis=-1)) * (total**2 - (actual**2).sum(axis=-1))
    return np.asarray(np.where(spreads > 0, ratio(excess, np.sqrt(np.abs(spreads))), 0.0))


def _weighted_kappa(power: int, truth: Array, labels: Array, weights: Array) -> Array:
    """As in scikit-learn, the classes that occur or are called lie one apart, in their sorted order."""
    _, actual, called = _tallies(truth, labels, weights)
    places = np.cumsum(np.isin(np.arange(actual.shape[-1]), [truth, labels]))
    costs = np.abs(places[:, None] - places) ** power
    observed = weights @ costs[truth.astype(int), labels.astype(int)]
    return 1 - ratio(observed * actual.sum(axis=-1), ((actual @ costs) * called).sum(axis=-1))


def _one_against_rest(score: Score, is_weighted: bool, truth: Array, ranks: Array, weights: Array) -> Array:
    sides = [truth == position for position in range(ranks.shape[1])]
    each = np.array([score(side, column, weights) for side, column in zip(sides, ranks.T, strict=True)])
    shares = np.array([weights @ side for side in sides])
    shares = shares if is_weighted else shares > 0
    return ratio((np.nan_to_num(each) * shares).sum(axis=0), (shares * np.isfinite(each)).sum(axis=0))


def _log_loss(truth: Array, probabilities: Array, weights: Array) -> Array:
    return scores.log_loss(np.ones(len(truth), dtype=bool), probabilities[np.arange(len(truth)), truth], weights)


def _brier(truth: Array, probabilities: Array, weights: Array) -> Array:
    return scores.mean(((probabilities - np.eye(probabilities.shape[1])[truth]) ** 2).sum(axis=1), weights)


def _rows_behind_an_average(sample: Sample) -> float:
    """An unweighted mean over classes is as uncertain as a proportion on this many rows."""
    counts = np.unique(sample.truth, return_counts=True)[1]
    return float(len(counts) ** 2 / (1 / counts).sum())


def _wilson_from_minus_one(sample: Sample) -> IntervalAtZ:
    return lambda z: Interval(*(2 * end - 1 for end in wilson((1 + sample.value) / 2, len(sample.truth), z=z)))


def _over_classes(name: str, label: str, meaning: str, score: Score, *aliases: str) -> Metric:
    floor = wilson_on(
        _rows_behind_an_average if "macro" in name or "balanced" in name else lambda sample: len(sample.truth)
    )
    return Metric(
        name=name,
        label=label,
        meaning=meaning,
        aliases=aliases,
        score=score,
        needs="labels",
        interval=no_narrower_than(bootstrap_of(score, highest=1), floor),
        pooled=True,
        constant_answer="majority",
    )


def _agreement(name: str, label: str, score: Score, *aliases: str) -> Metric:
    meaning = "how well the model's calls agree with the truth: 0 is chance, and 1 is perfect"
    floor = IntervalMethod("Wilson interval", _wilson_from_minus_one)
    interval = no_narrower_than(bootstrap_of(score, lowest=-1, highest=1), floor)
    return replace(_over_classes(name, label, meaning, score, *aliases), lowest=-1, interval=interval)


def _ranking(like: Metric, name: str, is_weighted: bool, *aliases: str) -> Metric:
    score = partial(_one_against_rest, like.score, is_weighted)
    meaning = f"{like.meaning}, for each class against the rest, averaged"
    metric = _over_classes(name, f"{'weighted' if is_weighted else 'macro'} {like.label}", meaning, score, *aliases)
    return replace(metric, needs="scores", pooled=like.pooled, constant_answer="mean")


_BY_CLASS: dict[str, ByClass] = {
    "precision": lambda right, actual, called: ratio(right, called),
    "recall": lambda right, actual, called: ratio(right, actual),
    "F1": lambda right, actual, called: ratio(2 * right, actual + called),
    "Jaccard": lambda right, actual, called: ratio(right, actual + called - right),
}
_AVERAGES = {
    "macro": "of each class, averaged",
    "weighted": "of each class, weighted by its size",
    "micro": "over all rows",
}

FOR_ANY_CLASSES = (
    *(
        _over_classes(
            f"{label.lower()}_{average}",
            f"{average} {label}",
            f"the {label} {how}",
            partial(_averaged, by_class, average),
            f"{average}_{label.lower()}",
        )
        for label, by_class in _BY_CLASS.items()
        for average, how in _AVERAGES.items()
    ),
    _agreement("matthews_corrcoef", "MCC", partial(_chance_corrected, False), "mcc", "matthews"),
    _agreement("kappa", "kappa", partial(_chance_corrected, True), "cohen_kappa", "cohens_kappa"),
    _agreement(
        "quadratic_kappa",
        "quadratic kappa",
        partial(_weighted_kappa, 2),
        "qwk",
        "quadratic_weighted_kappa",
        "kappa_quadratic",
    ),
    _agreement("linear_kappa", "linear kappa", partial(_weighted_kappa, 1), "linear_weighted_kappa", "kappa_linear"),
)
ROC_AUC = _ranking(binary.ROC_AUC, "roc_auc_ovr", False, "roc_auc", "auc", "auroc", "macro_auc")
METRICS = (
    binary.ACCURACY,
    _over_classes(
        "balanced_accuracy",
        "balanced accuracy",
        binary.BALANCED_ACCURACY.meaning,
        partial(_averaged, _BY_CLASS["recall"], "balanced"),
        *binary.BALANCED_ACCURACY.aliases,
    ),
    *FOR_ANY_CLASSES,
    # scikit-learn takes these two from probabilities only.
    replace(ROC_AUC, needs="probabilities"),
    replace(_ranking(binary.ROC_AUC, "roc_auc_ovr_weighted", True), needs="probabilities"),
    _ranking(binary.AVERAGE_PRECISION, "average_precision", False, *binary.AVERAGE_PRECISION.aliases),
    replace(binary.LOG_LOSS, score=_log_loss, interval=bootstrap_of(_log_loss, highest=inf)),
    replace(binary.BRIER, score=_brier, interval=bootstrap_of(_brier, highest=2), highest=2),
)
