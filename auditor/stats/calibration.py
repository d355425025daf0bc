"""Whether predictions mean what they say."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from auditor.stats.types import Array

_NEWTON_STEPS = 50
_MIN_RISK = 1e-3  # a forest gives risks of exactly 0 and 1, whose log odds would decide the slope alone


class Coefficient(NamedTuple):
    value: float
    error: float


class Calibration(NamedTuple):
    """The ideal slope is 1. The intercept is fitted with the slope held at 1, and its ideal is 0."""

    slope: Coefficient
    intercept: Coefficient


def _logistic(design: Array, truth: Array, weights: Array, offset: Array | float) -> Coefficient:
    """Return the first coefficient of an unpenalised fit, or NaN if the classes are separated."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        risk = expit(design @ coefficients + offset)
        information = (design.T * (weights * risk * (1 - risk))) @ design
        if np.linalg.det(information) < 1e-12:
            break
        step = np.linalg.solve(information, design.T @ (weights * (truth - risk)))
        coefficients += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            return Coefficient(float(coefficients[0]), float(np.sqrt(np.linalg.inv(information)[0, 0])))
    return Coefficient(np.nan, np.nan)


def _relative(weights: Array | None, rows: int) -> Array:
    """With a mean weight of 1, an error is that of so many equal rows. The caller widens it for unequal weights."""
    return np.ones(rows) if weights is None else np.asarray(weights / weights.mean())


def of_risks(truth: Array, risks: Array, weights: Array | None = None) -> Calibration:
    """Regress the outcome on the log odds (Cox, 1958)."""
    log_odds, ones = logit(np.clip(risks.astype(float), _MIN_RISK, 1 - _MIN_RISK)), np.ones(len(truth))
    weights = _relative(weights, len(truth))
    return Calibration(
        _logistic(np.column_stack([log_odds, ones]), truth, weights, 0.0),
        _logistic(ones[:, None], truth, weights, log_odds),
    )


def of_values(truth: Array, values: Array, weights: Array | None = None) -> Calibration:
    """Regress the outcome on the prediction, with an error that allows its spread to vary."""
    weights = _relative(weights, len(truth))
    centred, errors = values - np.mean(weights * values), truth - values
    bias, spread = np.mean(weights * errors), weights @ centred**2
    with np.errstate(all="ignore"):
        slope = (weights * centred) @ truth / spread
        residuals = truth - np.mean(weights * truth) - slope * centred
        slope_error = np.sqrt((weights * centred**2) @ residuals**2) / spread
    return Calibration(
        Coefficient(float(slope), float(slope_error)),
        Coefficient(float(bias), float(np.sqrt(weights @ (errors - bias) ** 2) / len(errors))),
    )
