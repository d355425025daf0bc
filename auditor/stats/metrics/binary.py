"""Metrics for an outcome with two classes, one of them the event."""

from dataclasses import replace
from math import inf

import numpy as np

from auditor.stats import intervals, scores
from auditor.stats.intervals import IntervalMethod, Sample, bootstrap_of, no_narrower_than, wilson_on
from auditor.stats.metrics.metric import Metric
from auditor.stats.types import Array, Interval, IntervalAtZ


def _rows(sample: Sample) -> float:
    return len(sample.truth)


def _positives(sample: Sample) -> float:
    return int(sample.truth.sum())


def _negatives(sample: Sample) -> float:
    return _rows(sample) - _positives(sample)


def _positive_calls(sample: Sample) -> float:
    return float(sample.predicted.sum(axis=1).mean())


def _negative_calls(sample: Sample) -> float:
    return _rows(sample) - _positive_calls(sample)


def _rarer_class(sample: Sample) -> float:
    return min(_positives(sample), _negatives(sample))


def _npv(truth: Array, labels: Array, weights: Array) -> Array:
    return scores.precision(~truth, ~labels, weights)


def _gini(truth: Array, ranks: Array, weights: Array) -> Array:
    return np.asarray(2 * scores.roc_auc(truth, ranks, weights) - 1)


def _gini_spread(sample: Sample) -> IntervalAtZ:
    of_auc = intervals.DELONG.spread(replace(sample, value=(sample.value + 1) / 2))
    return lambda z: Interval(*(2 * end - 1 for end in of_auc(z)))


def _ks(truth: Array, ranks: Array, weights: Array) -> Array:
    order = np.argsort(ranks, kind="stable")
    ends = np.append(np.diff(ranks[order]) != 0, True)  # tied rows pass a cut-off together
    events, others = (np.cumsum((weights * side)[..., order], axis=-1)[..., ends] for side in (truth, ~truth))
    return np.asarray(
        np.abs(scores.ratio(events, events[..., -1:]) - scores.ratio(others, others[..., -1:])).max(axis=-1)
    )


ACCURACY = Metric(
    name="accuracy",
    label="accuracy",
    meaning="the share of rows that the model gets right",
    aliases=("acc",),
    score=scores.accuracy,
    needs="labels",
    interval=wilson_on(_rows),
    denominator=_rows,
    constant_answer="majority",
)
BALANCED_ACCURACY = Metric(
    name="balanced_accuracy",
    label="balanced accuracy",
    meaning="the share that the model gets right in each class, averaged",
    aliases=("balanced_acc", "bal_acc"),
    score=scores.balanced_accuracy,
    needs="labels",
    interval=intervals.WILSON_FOR_TWO_RATES,
    constant_answer="majority",
)
PRECISION = Metric(
    name="precision",
    label="precision",
    meaning="the share of the model's positive calls that are right",
    aliases=("ppv",),
    score=scores.precision,
    needs="labels",
    interval=wilson_on(_positive_calls),
    denominator=_positive_calls,
    pooled=True,
    depends_on_positive=True,
    constant_answer="yes",
)
RECALL = Metric(
    name="recall",
    label="recall",
    meaning="the share of positive rows that the model finds",
    aliases=("sensitivity", "tpr"),
    score=scores.recall,
    needs="labels",
    interval=wilson_on(_positives),
    denominator=_positives,
    depends_on_positive=True,
    constant_answer="yes",
)
SPECIFICITY = Metric(
    name="specificity",
    label="specificity",
    meaning="the share of negative rows that the model clears",
    aliases=("tnr",),
    score=scores.specificity,
    needs="labels",
    interval=wilson_on(_negatives),
    denominator=_negatives,
    depends_on_positive=True,
    constant_answer="no",
)
F1 = Metric(
    name="f1",
    label="F1",
    meaning="a blend of how many positive rows the model finds and how often its positive calls are right",
    score=scores.f1,
    needs="labels",
    interval=intervals.WILSON_FOR_F1,
    pooled=True,
    depends_on_positive=True,
    constant_answer="yes",
)
ROC_AUC = Metric(
    name="roc_auc",
    label="AUC",
    meaning="the chance that the model ranks a positive row above a negative one",
    aliases=(
        "auc",
        "auroc",
        "auc_roc",
        "roc_auc_ovr",
        "roc_auc_ovo",
        "roc_auc_ovr_weighted",
        "roc_auc_ovo_weighted",
        "c_statistic",
    ),
    score=scores.roc_auc,
    needs="scores",
    interval=intervals.DELONG,
    constant_answer="mean",
)
AVERAGE_PRECISION = Metric(
    name="average_precision",
    label="average precision",
    meaning="how often the model's positive calls are right, averaged over every cut-off",
    aliases=("ap", "pr_auc", "auprc"),
    score=scores.average_precision,
    needs="scores",
    interval=no_narrower_than(bootstrap_of(scores.average_precision, highest=1), wilson_on(_positives)),
    pooled=True,
    depends_on_positive=True,
    constant_answer="mean",
)
BRIER = Metric(
    name="brier",
    label="Brier score",
    meaning="the mean squared error of the model's probabilities; lower is better",
    aliases=("neg_brier", "brier_loss"),
    score=scores.brier,
    needs="probabilities",
    interval=bootstrap_of(scores.brier, highest=1),
    is_error=True,
    constant_answer="mean",
)
LOG_LOSS = Metric(
    name="log_loss",
    label="log loss",
    meaning="a penalty on the model's probabilities that is heaviest for confident mistakes; lower is better",
    aliases=("neg_log_loss", "logloss", "cross_entropy"),
    score=scores.log_loss,
    needs="probabilities",
    interval=bootstrap_of(scores.log_loss, highest=inf),
    is_error=True,
    highest=inf,
    constant_answer="mean",
)

NPV = Metric(
    name="npv",
    label="NPV",
    meaning="the share of the model's negative calls that are right",
    aliases=("negative_predictive_value",),
    score=_npv,
    needs="labels",
    interval=wilson_on(_negative_calls),
    denominator=_negative_calls,
    pooled=True,
    depends_on_positive=True,
    constant_answer="no",
)
GINI = Metric(
    name="gini",
    label="Gini",
    meaning="twice the AUC less one: 0 is chance, and 1 is a perfect ranking",
    aliases=("gini_coefficient", "gini_index", "normalized_gini", "somers_d", "accuracy_ratio"),
    score=_gini,
    needs="scores",
    interval=IntervalMethod(intervals.DELONG.name, _gini_spread),
    lowest=-1,
    constant_answer="mean",
)
KS = Metric(
    name="ks",
    label="KS statistic",
    meaning="the widest gap between the shares of positive and of negative rows that score above a cut-off",
    aliases=("ks_statistic", "k_s", "kolmogorov_smirnov"),
    score=_ks,
    needs="scores",
    interval=no_narrower_than(bootstrap_of(_ks, highest=1), wilson_on(_rarer_class)),
    pooled=True,
    constant_answer="mean",
)

METRICS = (
    ACCURACY,
    BALANCED_ACCURACY,
    PRECISION,
    RECALL,
    SPECIFICITY,
    F1,
    ROC_AUC,
    AVERAGE_PRECISION,
    BRIER,
    LOG_LOSS,
    NPV,
    GINI,
    KS,
)
