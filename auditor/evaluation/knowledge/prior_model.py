"""A linear or logistic model with a normal prior on each coefficient. scikit-learn's can only centre them on zero."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from auditor.stats.association import filled
from auditor.stats.types import Array

_VAGUE = 100.0  # a standard deviation so wide that it constrains nothing


class PriorModel(BaseEstimator):  # type: ignore[misc]
    """`means` and `sds` are in the columns' own units, with NaN for the usual prior of a ridge penalty.

    Each of `extra_sds` is a line of further prior spread, in units of the outcome. The one that the training
    rows make likeliest is used, which is what pools a set of effects as far as they deserve.
    """

    def __init__(self, means: Array, sds: Array, is_continuous: bool, extra_sds: Array | None = None) -> None:
        self.means, self.sds, self.is_continuous, self.extra_sds = means, sds, is_continuous, extra_sds

    def fit(self, features: Array, labels: Array) -> "PriorModel":
        values = filled(np.asarray(features, dtype=float))
        self.centre_, scale = values.mean(axis=0), np.where(values.std(axis=0) > 1e-12, values.std(axis=0), 1)
        if not self.is_continuous:
            self.classes_, labels = np.unique(labels, return_inverse=True)
        unit = float(np.std(labels)) if self.is_continuous else 1.0
        design = np.column_stack([(values - self.centre_) / scale, np.ones(len(values))])
        means = np.append(np.nan_to_num(self.means * scale), np.mean(labels) if self.is_continuous else 0)
        stated = np.where(np.isnan(self.sds), unit, self.sds * scale)
        if self.is_continuous:
            noise = _residual_variance(design, labels)
        else:
            noise = 1.0
        spreads = [
            np.append(np.hypot(stated, unit * extra * scale), _VAGUE * unit).clip(1e-6 * unit)
            for extra in ([0] if self.extra_sds is None else self.extra_sds)
        ]
        _, best, covariance, spread = min(
            (self._posterior(design, labels, means, each, noise) for each in spreads), key=lambda fit: fit[0]
        )
        self.coef_, self.intercept_ = best[:-1] / scale, best[-1]
        self.covariance_ = covariance[:-1, :-1] / np.outer(scale, scale)
        # The share of each coefficient that the data decides, and not the prior.
        self.freedom_ = (1 - covariance.diagonal() / spread**2)[:-1]
        return self

    def _posterior(
        self, design: Array, outcome: Array, means: Array, sds: Array, noise: float
    ) -> tuple[float, Array, Array, Array]:
        """Return minus the log evidence by Laplace's method, the mode, its covariance and the prior's spread."""
        scaled, offset = design * sds, design @ means

        def cost(steps: Array) -> tuple[float, Array]:
            linear = offset + scaled @ steps
            if self.is_continuous:
                misfit, residuals = ((outcome - linear) ** 2).sum() / (2 * noise), (outcome - linear) / noise
            else:
                misfit, residuals = -log_expit(np.where(outcome, linear, -linear)).sum(), outcome - expit(linear)
            return float(misfit + steps @ steps / 2), steps - residuals @ scaled

        def curvature(steps: Array) -> Array:
            risks = expit(offset + scaled @ steps)
            return np.asarray(
                (scaled.T * (1 / noise if self.is_continuous else risks * (1 - risks))) @ scaled + np.eye(len(sds))
            )

        mode = minimize(cost, np.zeros(len(sds)), jac=True, hess=curvature, method="trust-exact")
        hessian = curvature(mode.x)
        evidence = float(mode.fun + np.linalg.slogdet(hessian)[1] / 2)
        return evidence, means + sds * mode.x, np.linalg.inv(hessian) * np.outer(sds, sds), sds

    def linear(self, features: Any) -> Array:
        return np.asarray(
            np.nan_to_num(np.asarray(features, dtype=float) - self.centre_) @ self.coef_ + self.intercept_
        )

    def predict(self, features: Any) -> Array:
        if self.is_continuous:
            return self.linear(features)
        return np.asarray(self.classes_[(self.linear(features) > 0).astype(int)])

    @available_if(lambda self: not self.is_continuous)  # type: ignore[untyped-decorator]
    def predict_proba(self, features: Any) -> Array:
        return np.asarray(expit(np.outer(self.linear(features), [-1, 1])))


def _residual_variance(design: Array, outcome: Array) -> float:
    weights, _, rank, _ = np.linalg.lstsq(design, outcome, rcond=None)
    spare = len(outcome) - rank
    return max(
        float(((outcome - design @ weights) ** 2).sum() / spare) if spare > 10 else float(np.var(outcome)), 1e-12
    )


def without_priors(width: int, is_continuous: bool) -> PriorModel:
    return PriorModel(np.full(width, np.nan), np.full(width, np.nan), is_continuous)
