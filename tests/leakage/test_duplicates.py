"""The tests for copied and made-up rows, on the kinds of table that have such rows by nature."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE

from auditor.leakage.class_spikes import class_spikes
from auditor.stats import duplicates
from auditor.stats.interpolation import interpolated_rows


def codes(values):
    return np.column_stack([pd.factorize(column)[0] for column in values.T])


def whole_numbers(rng):
    return rng.poisson([3, 40, 12], (900, 3)).astype(float), rng.random(900) < 0.25


def rounded_amounts(rng):
    return (rng.lognormal(1.5, 0.6, (900, 3)).round() * [50, 0.25, 1000]), rng.random(900) < 0.25


def panel(rng):
    """Only the rarer class is followed up, and its columns advance in step."""
    start, slope = rng.normal(50, 9, (40, 1, 3)).round(2), rng.normal(size=(40, 1, 3)).round(2)
    followed = (start + slope * np.arange(8)[:, None]).reshape(-1, 3)
    return np.vstack([followed, rng.normal(50, 9, (600, 3)).round(2)]), np.arange(920) < 320


def detection_limit(rng):
    values = rng.normal(size=(900, 3)).round(3)
    truth = rng.random(900) < 0.2 + 0.1 * (values[:, 0] > 0)
    values[(values[:, 0] < 0.3) & truth] = 0.0
    return values, truth


def derived_column(rng):
    hours, truth = rng.integers(5, 9, 900), rng.random(900) < 0.3
    wage = np.where(truth, rng.lognormal(3, 1, 900).round(2), 0)
    return np.column_stack([hours, wage, hours * wage]), truth


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("table", [whole_numbers, rounded_amounts, panel, detection_limit, derived_column])
def test_an_untouched_table_shows_no_copies_and_no_sampler(table, seed):
    rng = np.random.default_rng(seed)
    values, truth = table(rng)
    train, test = np.split(rng.permutation(len(truth)), [600])
    assert interpolated_rows(values, truth.astype(int), seed=0) is None
    assert duplicates.oversampled_classes(codes(values), truth.astype(int)) is None
    assert duplicates.copies_within(codes(values), truth) is None
    assert duplicates.copies_across(duplicates.identities(codes(values)), truth, train, test) is None


@pytest.mark.parametrize("decimals", [12, 4])
@pytest.mark.parametrize("sampler", [SMOTE, ADASYN, BorderlineSMOTE])
def test_made_up_rows_are_found_in_a_shuffled_table(sampler, decimals):
    rng = np.random.default_rng(0)
    real, labels = (rng.normal(size=(600, 4)) * [1, 10, 300, 2]).round(1), (rng.random(600) < 0.2).astype(int)
    values, labels = sampler(random_state=0).fit_resample(real, labels)
    order = rng.permutation(len(labels))
    found = interpolated_rows(values.round(decimals)[order], labels[order], seed=0)
    assert found.is_complete
    assert order[found.rows].min() >= 600
    assert len(found.rows) >= 0.98 * (len(labels) - 600)


def test_a_class_drawn_again_is_found_and_its_first_rows_are_kept():
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(500, 3)).round(1), (np.arange(500) < 80).astype(int)
    rows = np.concatenate([np.arange(500), rng.integers(80, size=340)])
    assert duplicates.oversampled_classes(codes(values[rows]), labels[rows]).rows.tolist() == list(range(500, 840))


@pytest.mark.parametrize("seed", range(5))
def test_a_value_in_one_class_stands_out_and_a_shared_one_does_not(seed):
    rng = np.random.default_rng(seed)
    labels, is_gap = (rng.random(700) < 0.35).astype(int), rng.random(700) < 0.3
    values = rng.normal(30 + 4 * labels, 9).round()
    medians = np.array([np.median(values[~is_gap & (labels == each)]) for each in (0, 1)])
    spikes = class_spikes(np.where(is_gap, medians[labels], values), labels)
    assert [(spike.value, spike.is_class_average) for spike in spikes] == [(each, True) for each in medians]
    assert class_spikes(np.where(is_gap, 31, values), labels) == ()
    assert class_spikes(np.where(labels == 0, 0, values.clip(1)), labels) == ()
