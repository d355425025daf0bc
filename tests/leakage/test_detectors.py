"""The detectors, on arrays alone."""

import numpy as np
import pandas as pd
import pytest

from auditor.checks.catalogue import CHECKS
from auditor.leakage.catalogue import LEAKS
from auditor.leakage.class_spikes import class_spikes, subgroup_means
from auditor.leakage.column_strength import marks_only_the_rarer_class, out_of_fold_guesses, strength_by_chance
from auditor.stats.association import separation
from auditor.stats.interpolation import rows_with_extra_digits
from auditor.stats.target_encoding import is_mean_outcome

LABELS = (np.random.default_rng(0).random(900) < 0.4).astype(int)
VALUES = pd.Series(np.random.default_rng(1).normal(50 + 5 * LABELS, 10).round(1))
GAPPY, WARD = VALUES.mask(np.arange(900) % 4 == 0), np.arange(900) % 3


def filled_by(keys):
    return GAPPY.fillna(GAPPY.groupby(keys).transform("mean")).to_numpy()


def test_each_leak_has_a_check():
    assert {leak.check for leak in LEAKS} <= CHECKS.keys()


def test_gaps_filled_by_class_spike_at_each_classs_mean():
    spikes = class_spikes(filled_by(LABELS), LABELS)
    assert [each.value for each in spikes] == pytest.approx(GAPPY.groupby(LABELS).mean())
    assert all(each.is_class_average for each in spikes)
    assert class_spikes(GAPPY.fillna(GAPPY.mean()).to_numpy(), LABELS) == ()


def test_subgroup_means_are_found_only_if_they_tell_the_class():
    assert len(subgroup_means(filled_by([LABELS, WARD]), LABELS)) >= 5  # a mean may happen to be round
    assert subgroup_means(filled_by(WARD), LABELS) == ()


def test_a_mean_outcome_counts_only_if_it_includes_its_own_rows():
    groups, outcome = np.arange(900) % 200, pd.Series(LABELS)
    assert is_mean_outcome(outcome.groupby(groups).transform("mean").to_numpy(), LABELS == 1)
    from_training_rows = outcome[:600].groupby(groups[:600]).mean()[groups].to_numpy()
    assert not is_mean_outcome(from_training_rows, LABELS == 1)


def test_noise_added_to_one_class_shows_in_its_digits():
    values, noisy = VALUES.to_numpy(copy=True)[:, None], np.flatnonzero(LABELS)[:200]
    assert len(rows_with_extra_digits(values, LABELS)) == 0
    values[noisy] += np.random.default_rng(2).normal(0, 0.1, (200, 1))
    found = rows_with_extra_digits(values, LABELS)
    assert set(found) <= set(noisy) and len(found) > 190


def test_no_column_of_noise_reaches_the_strength_by_chance():
    noise = np.random.default_rng(3).normal(size=(900, 500))
    assert 0.55 < separation(noise, LABELS.astype(float)).max() < strength_by_chance(LABELS == 1, 500, 1)


def test_a_guess_never_uses_its_own_row():
    ids, folds = pd.Series([f"row {each}" for each in range(900)]), np.arange(900) % 5
    assert np.ptp(out_of_fold_guesses(ids, LABELS[None].astype(float), folds)) == pytest.approx(0)


def test_a_mark_must_cover_the_rarer_class_and_no_other():
    assert marks_only_the_rarer_class(pd.Series(LABELS == 1), LABELS == 1)
    assert not marks_only_the_rarer_class(pd.Series((LABELS == 1) & (WARD == 0)), LABELS == 1)
