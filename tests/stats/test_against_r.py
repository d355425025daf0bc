from math import sqrt

import numpy as np
import pytest
import r_values
from pytest import approx

from auditor.stats import auc, calibration, paired, proportion
from auditor.stats.metrics import ROC_AUC
from auditor.stats.proportion import z_for
from auditor.stats.sample_size import margins as sample_size
from auditor.stats.sample_size import riley


@pytest.mark.parametrize(("successes", "rows", "level", "wald", "wilson"), r_values.PROPORTIONS)
def test_proportion_intervals(successes, rows, level, wald, wilson):
    assert proportion.wald(successes / rows, rows, z=z_for(level)) == approx(wald, abs=1e-8)
    assert proportion.wilson(successes / rows, rows, z=z_for(level)) == approx(wilson, abs=1e-8)


@pytest.mark.parametrize(("outcomes", "scores", "level", "area", "variance", "interval"), r_values.DELONG)
def test_delong(outcomes, scores, level, area, variance, interval):
    truth, values = np.array(list(outcomes)) == "1", np.array(scores.split(), dtype=float)
    assert ROC_AUC.of(truth, values) == approx(area, abs=1e-8)
    assert auc.delong_variance(truth, values) == approx(variance, abs=1e-8)
    if interval:
        assert auc.logit_interval(area, variance, z=z_for(level)) == approx(interval, abs=1e-8)


@pytest.mark.parametrize(("area", "positives", "negatives", "error"), r_values.NEWCOMBE)
def test_newcombe(area, positives, negatives, error):
    assert sqrt(auc.newcombe_variance(area, positives, negatives)) == approx(error, abs=1e-9)


@pytest.mark.parametrize(("share", "margin", "level", "by_wald", "by_wilson"), r_values.TEST_SIZES)
def test_rows_for_a_margin(share, margin, level, by_wald, by_wilson):
    assert sample_size.wald_rows(share, margin, z=z_for(level)) == by_wald
    for held in (80, 5000):

        def spread(z, held=held):
            return proportion.wilson(share, held, z=z)

        assert sample_size.rows_for_margin(spread, held, margin, z=z_for(level)) == by_wilson


@pytest.mark.parametrize(("r2", "predictors", "prevalence", "shrinkage", "rows"), r_values.RILEY_BINARY)
def test_riley(r2, predictors, prevalence, shrinkage, rows):
    assert riley.development_rows(r2, predictors, prevalence, shrinkage=shrinkage) == rows


@pytest.mark.parametrize(("area", "predictors", "prevalence", "r2", "rows"), r_values.RILEY_FROM_AUC)
def test_riley_from_auc(area, predictors, prevalence, r2, rows):
    found = riley.cox_snell_from_auc(area, prevalence)
    assert found == approx(r2, abs=1e-5)
    assert max(riley.development_rows(found, predictors, prevalence)) == approx(rows, abs=1)


@pytest.mark.parametrize(("first", "second", "p"), r_values.MCNEMAR)
def test_mcnemar(first, second, p):
    assert paired.mcnemar_p(first, second) == approx(p, abs=1e-9)


@pytest.mark.parametrize(("differences", "test", "train", "interval"), r_values.NADEAU_BENGIO)
def test_nadeau_bengio(differences, test, train, interval):
    values = np.array(differences.split(), dtype=float)
    assert paired.nadeau_bengio(values, test / train, level=0.95) == approx(interval, abs=1e-8)


@pytest.mark.parametrize(("r2", "predictors", "mean", "sd", "by_criterion", "rows"), r_values.RILEY_CONTINUOUS)
def test_riley_for_a_quantity(r2, predictors, mean, sd, by_criterion, rows):
    assert riley.continuous_development_rows(r2, predictors) == approx(by_criterion, abs=1)
    assert (
        riley.continuous_budget(r2, max(by_criterion) + 1)
        >= predictors
        > riley.continuous_budget(r2, max(by_criterion) - 2)
    )


@pytest.mark.parametrize("case", r_values.CALIBRATION)
def test_calibration(case):
    truth, risks = np.array(list(case[0])) == "1", np.array(case[1].split(), dtype=float) / 100
    assert np.ravel(calibration.of_risks(truth, risks)) == approx(case[2:], abs=1e-5)


@pytest.mark.parametrize(("first", "second", "rows", "interval"), r_values.TANGO)
def test_tango(first, second, rows, interval):
    assert paired.tango(first, second, rows, z=z_for(0.95)) == approx(interval, abs=1e-5)


@pytest.mark.parametrize(("case", "pair"), list(zip(r_values.DELONG, r_values.DELONG_PAIRED, strict=False)))
def test_paired_delong(case, pair):
    truth, (first, second) = (
        np.array(list(case[0])) == "1",
        (np.array(each.split(), dtype=float) for each in (case[1], pair[0])),
    )
    difference = ROC_AUC.of(truth, first) - ROC_AUC.of(truth, second)
    assert difference / paired.delong_error(truth, first, second) == approx(pair[1], abs=1e-8)
