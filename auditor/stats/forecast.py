"""Forecasting a learning curve with a bounded power law (pow4): score = limit − b × (rows + d)^−c.

Scores here are higher for better. A few noisy points cannot fix four parameters, so the forecast averages over
every curve that they allow, which also gives its band.
"""

from dataclasses import dataclass

import numpy as np

from auditor.stats.types import Array, Interval

MIN_POINTS = 4
_CURVES = 4000
_EXPONENTS = (0.15, 1.2)
# Real curves follow the law only roughly: to about this share of their distance from the last point.
_MISFIT, _FORECAST_MISFIT = 0.1, 0.25
# Beside the noise of the rows, which nested samples share, each size has this much of its own from the folds.
_OWN_NOISE = 0.4
_CLEAR_Z, _WORST_MISFIT = 3.0, 6.0


@dataclass(frozen=True, eq=False)
class Points:
    rows: Array
    scores: Array
    errors: Array  # the standard error of a score on one sample of each size
    samples: Array  # how many were drawn at each size

    def covariance(self) -> Array:
        """Return the covariance of the points, which weights each by its noise.

        All share the luck of the largest. The rest falls with the samples drawn, and since a repeat's larger sample
        holds its smaller ones, two sizes share the larger one's.
        """
        # An error measured on few rows is itself noisy, so none is taken as less than the larger samples imply.
        per_row = self.errors**2 * self.rows
        variances = np.maximum.accumulate((np.maximum(per_row, per_row[-1]) / self.rows)[::-1])[::-1]
        misfit = _MISFIT * (self.scores[-1] - self.scores)
        of_drawing = (np.minimum.outer(variances, variances) - variances[-1]) / np.maximum.outer(
            self.samples, self.samples
        )
        own = _OWN_NOISE**2 * variances / self.samples + misfit**2 + 1e-18
        return np.asarray(variances[-1] + of_drawing + np.diag(own))

    def clear_drop(self, least: float) -> tuple[int, int] | None:
        """Return the two sizes between which the score falls by more than noise, if there are any."""
        covariance = self.covariance()
        noise = np.sqrt(np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance)
        excess = np.triu(np.subtract.outer(self.scores, self.scores) - np.maximum(least, _CLEAR_Z * noise), 1)
        before, after = np.unravel_index(excess.argmax(), excess.shape)
        if excess.max() > 0:
            return (int(self.rows[before]), int(self.rows[after]))
        return None


@dataclass(frozen=True, eq=False)
class Forecast:
    """Equally likely curves, each passing through `level` at the last size and having `gain` still to make."""

    points: Points
    ceiling: float
    level: Array
    gain: Array
    exponent: Array
    offset: Array
    noise: Array  # standard normal, two lines
    fits_badly: bool

    def curves_at(self, rows: float) -> Array:
        return np.asarray(self.level + self.gain * _shape(rows, self.points.rows[-1], self.exponent, self.offset))

    def doubling_gain(self, rows: float) -> Array:
        return np.asarray(self.curves_at(2 * rows) - self.curves_at(rows))

    def at(self, rows: float, level: float = 0.95) -> tuple[float, Interval]:
        """Return the score that cross-validation would give on this many rows, with its band."""
        smooth, held = self.curves_at(rows), min(1.0, self.points.rows[-1] / rows)
        # The rows in hand stay in the larger table with their luck, and the new ones bring their own.
        luck = held * (self.points.scores[-1] - self.level)
        fresh = self.points.errors[-1] * np.sqrt(held * (1 - held + _OWN_NOISE**2))
        draws = smooth + luck + fresh * self.noise[0] + _FORECAST_MISFIT * (smooth - self.level) * self.noise[1]
        low, middle, high = np.quantile(np.minimum(draws, self.ceiling), [0.5 - level / 2, 0.5, 0.5 + level / 2])
        return float(middle), Interval(float(low), float(high))


def _shape(rows: Array | float, last: float, exponent: Array, offset: Array) -> Array:
    return np.asarray(1 - ((rows + offset) / (last + offset)) ** -exponent)


def fit(points: Points, *, ceiling: float, seed: int) -> Forecast:
    """Draw curves from the posterior. The level and the gain are linear, so only the shape is sampled blindly."""
    rng, last = np.random.default_rng(seed), float(points.rows[-1])
    exponent = rng.uniform(*_EXPONENTS, _CURVES)
    offset = np.exp(rng.uniform(np.log(points.rows[0] / 10), np.log(last / 2), _CURVES))
    headroom = (
        min(max(ceiling - points.scores[-1], 0) + points.errors[-1], 10 * (np.ptp(points.scores) + points.errors[0]))
        + 1e-12
    )
    shapes = _shape(points.rows, last, exponent[:, None], offset[:, None])
    whiten = np.linalg.inv(np.linalg.cholesky(points.covariance()))
    design, target = whiten @ np.stack([np.ones_like(shapes), shapes], axis=-1), whiten @ points.scores
    # The prior on the gain is normal, with half of the headroom as its deviation, and is cut to what is possible.
    precision = design.transpose(0, 2, 1) @ design + np.diag([0, (2 / headroom) ** 2])
    pull = design.transpose(0, 2, 1) @ target
    covariance = np.linalg.inv(precision)
    centre = (covariance @ pull[..., None])[..., 0]
    misfit = ((target - (design @ centre[..., None])[..., 0]) ** 2).sum(axis=1) + (2 * centre[:, 1] / headroom) ** 2
    level, gain = (centre + (np.linalg.cholesky(covariance) @ rng.normal(size=(_CURVES, 2, 1)))[..., 0]).T
    log_weights = -(misfit + np.linalg.slogdet(precision)[1]) / 2
    weights = np.exp(log_weights - log_weights.max()) * np.where((gain >= 0) & (gain <= headroom), 1, 1e-9)
    kept = rng.choice(_CURVES, _CURVES, p=weights / weights.sum())
    fits_badly = misfit.min() > _WORST_MISFIT * max(2, len(points.rows) - 2)
    gain = np.clip(gain[kept], 0, headroom)
    return Forecast(
        points, ceiling, level[kept], gain, exponent[kept], offset[kept], rng.normal(size=(2, _CURVES)), fits_badly
    )
