"""The least sample on which to develop a model (Riley and others, Statistics in Medicine, 2019, parts I and II)."""

from bisect import bisect_left
from math import ceil, exp, log, sqrt

import numpy as np
from scipy.special import log_expit, logit, ndtri, stdtrit

_OPTIMISM = _RISK_MARGIN = 0.05
_ROWS_FOR_RESIDUAL_SPREAD = 234


def _null_log_likelihood(prevalence: float) -> float:
    return prevalence * log(prevalence) + (1 - prevalence) * log(1 - prevalence)


def max_cox_snell(prevalence: float) -> float:
    return 1 - exp(2 * _null_log_likelihood(prevalence))


def cox_snell_from_auc(auc: float, prevalence: float) -> float:
    """The R² of a model whose scores are normal, with equal variance, in both classes."""
    separation = sqrt(2) * float(ndtri(auc))
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    noise, shift = logit(prevalence) + separation * nodes, separation**2 / 2
    by_node = prevalence * log_expit(noise + shift) + (1 - prevalence) * log_expit(shift - noise)
    log_likelihood = float(by_node @ weights / weights.sum())
    return 1 - exp(2 * (_null_log_likelihood(prevalence) - log_likelihood))


def development_rows(
    cox_snell: float, predictors: int, prevalence: float, *, shrinkage: float = 0.9
) -> tuple[int, int, int]:
    """Return the rows needed for little shrinkage, little optimism and a precise overall risk."""

    def rows_for(factor: float) -> int:
        return ceil(predictors / ((factor - 1) * log(1 - cox_snell / factor)))

    return (
        rows_for(shrinkage),
        rows_for(cox_snell / (cox_snell + _OPTIMISM * max_cox_snell(prevalence))),
        ceil((1.96 / _RISK_MARGIN) ** 2 * prevalence * (1 - prevalence)),
    )


def continuous_development_rows(r2: float, predictors: int, *, shrinkage: float = 0.9) -> tuple[int, int, int]:
    """For a quantity: the rows needed for little shrinkage, little optimism and a precise residual spread."""

    def shrinks_little(rows: int) -> bool:
        apparent = (r2 * (rows - predictors - 1) + predictors) / (rows - 1)
        return 1 + (predictors - 2) / (rows * log(1 - apparent)) >= shrinkage

    # Just above the number of predictors the fit is nearly perfect and the formula misleads, so start beyond that.
    sizes = range(2 * predictors + 2, 10**18)
    return (
        sizes[bisect_left(sizes, True, key=shrinks_little)],
        ceil(round(1 + predictors * (1 - r2) / _OPTIMISM, 9)),
        _ROWS_FOR_RESIDUAL_SPREAD + predictors,
    )


def continuous_budget(r2: float, rows: int, *, shrinkage: float = 0.9) -> int:
    """Return the most predictors that these rows support."""
    counts = range(1, rows)
    return bisect_left(
        counts, True, key=lambda count: max(continuous_development_rows(r2, count, shrinkage=shrinkage)) > rows
    )


def rows_for_mean(r2: float, predictors: int, mean: float, sd: float) -> int:
    """For a quantity: the rows that put the model's mean prediction within 10%."""

    def is_enough(rows: int) -> bool:
        return bool(stdtrit(rows - predictors - 1, 0.975) * sd * sqrt((1 - r2) / rows) <= 0.1 * mean)

    sizes = range(predictors + 2, 10**15)
    return sizes[min(bisect_left(sizes, True, key=is_enough), len(sizes) - 1)]
