from functools import partial

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as reference

from auditor.stats.draws import ScoreDistribution
from auditor.stats.intervals import Sample
from auditor.stats.metrics import find_metric
from auditor.stats.metrics.binary import METRICS
from auditor.stats.sample_size.margins import rows_for_margin

SKLEARN = {
    "accuracy": reference.accuracy_score,
    "balanced_accuracy": reference.balanced_accuracy_score,
    "precision": reference.precision_score,
    "recall": reference.recall_score,
    "specificity": partial(reference.recall_score, pos_label=False),
    "f1": reference.f1_score,
    "roc_auc": reference.roc_auc_score,
    "average_precision": reference.average_precision_score,
    "brier": reference.brier_score_loss,
    "log_loss": reference.log_loss,
    "npv": partial(reference.precision_score, pos_label=False),
    "gini": lambda *pair, **weights: 2 * reference.roc_auc_score(*pair, **weights) - 1,
    "ks": lambda *pair, **weights: np.abs(np.subtract(*reference.roc_curve(*pair, **weights)[:2])).max(),
}
every_metric = pytest.mark.parametrize("metric", [find_metric(name) for name in SKLEARN], ids=list(SKLEARN))


def simulate(metric, rows, rng):
    truth = rng.random(rows) < 0.3
    risk = (1 / (1 + np.exp(1.3 - 1.4 * truth - rng.normal(size=rows)))).round(2).clip(0.01, 0.99)
    return truth, risk > 0.4 if metric.needs == "labels" else risk


def spread_of(metric, truth, predicted):
    return metric.interval.spread(Sample(truth, predicted[None], metric.of(truth, predicted)))


def test_every_metric_has_an_outside_reference():
    assert {metric.name for metric in METRICS} == set(SKLEARN)


@every_metric
def test_scores_equal_scikit_learns_with_ties_and_weights(metric):
    rng = np.random.default_rng(0)
    for _ in range(10):
        truth, predicted = simulate(metric, 60, rng)
        weights = rng.integers(0, 4, size=(2, 60)).astype(float)
        assert metric.of(truth, predicted) == approx(SKLEARN[metric.name](truth, predicted))
        expected = [SKLEARN[metric.name](truth, predicted, sample_weight=each) for each in weights]
        assert metric.score(truth, predicted, weights) == approx(expected)


@every_metric
def test_intervals_on_test_rows_cover_the_truth(metric, monkeypatch):
    monkeypatch.setattr("auditor.stats.bootstrap._MAX_DRAWS", 200)
    rng = np.random.default_rng(1)
    true = metric.of(*simulate(metric, 200_000, rng))
    intervals = [spread_of(metric, *simulate(metric, 150, rng))(1.96) for _ in range(200)]
    assert 0.9 <= np.mean([low <= true <= high for low, high in intervals]) <= 0.995


@every_metric
def test_rows_needed_never_disagrees_with_the_interval(metric):
    rng = np.random.default_rng(2)
    for rows in (40, 150, 600):
        spread, margin = spread_of(metric, *simulate(metric, rows, rng)), rng.uniform(0.02, 0.12)
        assert (rows_for_margin(spread, rows, margin, z=1.96) <= rows) == (spread(1.96).half_width <= margin)


@pytest.mark.parametrize("metric", [each for each in METRICS if not each.is_error], ids=lambda each: each.name)
def test_a_perfect_score_on_few_rows_is_still_uncertain(metric):
    truth = np.arange(20) < 5
    low, high = spread_of(metric, truth, truth if metric.needs == "labels" else truth.astype(float))(1.96)
    assert low < 0.9
    assert high == approx(1)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("AUC", "roc_auc"),
        ("ROC-AUC", "roc_auc"),
        ("f1_score", "f1"),
        ("neg_brier_score", "brier"),
        ("log loss", "log_loss"),
    ],
)
def test_names_that_people_type(typed, name):
    assert find_metric(typed).name == name


def test_few_draws_raise_false_alarms_no_more_often_than_many():
    samples = np.random.default_rng(3).normal(size=(4000, 7))
    alarms = np.mean([ScoreDistribution(tuple(sample[1:])).z(sample[0]) > 1.645 for sample in samples])
    assert alarms == approx(0.05, abs=0.012)
