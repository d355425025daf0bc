"""Scores of a binary classifier. Each takes row weights, and is NaN where it is undefined."""

import numpy as np

from auditor.stats.types import Array


def ratio(top: Array, bottom: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.divide(top, bottom))


def mean(values: Array, weights: Array) -> Array:
    return ratio(weights @ values, weights.sum(axis=-1))


def accuracy(truth: Array, labels: Array, weights: Array) -> Array:
    return mean(truth == labels, weights)


def recall(truth: Array, labels: Array, weights: Array) -> Array:
    return mean(labels, weights * truth)


def specificity(truth: Array, labels: Array, weights: Array) -> Array:
    return recall(~truth, ~labels, weights)


def precision(truth: Array, labels: Array, weights: Array) -> Array:
    return mean(truth, weights * labels)


def balanced_accuracy(truth: Array, labels: Array, weights: Array) -> Array:
    return np.asarray((recall(truth, labels, weights) + specificity(truth, labels, weights)) / 2)


def f1(truth: Array, labels: Array, weights: Array) -> Array:
    return ratio(2 * (weights @ (truth & labels)), weights @ truth + weights @ labels)


def brier(truth: Array, probabilities: Array, weights: Array) -> Array:
    return mean((probabilities - truth) ** 2, weights)


def log_loss(truth: Array, probabilities: Array, weights: Array) -> Array:
    given_to_truth = np.where(truth, probabilities, 1 - probabilities)
    least = np.finfo(given_to_truth.dtype).eps
    return mean(-np.log(np.clip(given_to_truth, least, 1 - least)), weights)


def _weight_by_threshold(truth: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
    """Return the weight of events and of other rows at each distinct score, highest first."""
    order = np.argsort(-scores, kind="stable")
    ranked = scores[order]
    starts = np.flatnonzero(np.concatenate(([True], ranked[1:] != ranked[:-1])))
    weights = weights.take(order, axis=-1)
    events = weights * truth[order]
    if len(starts) == len(ranked):
        return events, weights - events
    return np.add.reduceat(events, starts, axis=-1), np.add.reduceat(weights - events, starts, axis=-1)


def roc_auc(truth: Array, scores: Array, weights: Array) -> Array:
    events, others = _weight_by_threshold(truth, scores, weights)
    events_above = events.cumsum(axis=-1) - events / 2
    return ratio((others * events_above).sum(axis=-1), events.sum(axis=-1) * others.sum(axis=-1))


def average_precision(truth: Array, scores: Array, weights: Array) -> Array:
    events, others = _weight_by_threshold(truth, scores, weights)
    precisions = np.nan_to_num(ratio(events.cumsum(axis=-1), (events + others).cumsum(axis=-1)))
    return ratio((events * precisions).sum(axis=-1), events.sum(axis=-1))
