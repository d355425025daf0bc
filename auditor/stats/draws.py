"""Where a claimed score falls among re-runs of the claimed protocol."""

from dataclasses import dataclass
from math import copysign, inf, sqrt

import numpy as np
from scipy.special import ndtri, stdtr


@dataclass(frozen=True)
class ScoreDistribution:
    """Scores from at least two re-runs. The next one follows Student's t, since they are few."""

    values: tuple[float, ...]

    @property
    def mean(self) -> float:
        return float(np.mean(self.values))

    @property
    def sd(self) -> float:
        return float(np.std(self.values, ddof=1))

    def _t(self, value: float) -> float:
        gap, scale = value - self.mean, self.sd * sqrt(1 + 1 / len(self.values))
        if abs(gap) < 1e-12:
            return 0.0
        if scale > 1e-12:
            return gap / scale
        return copysign(inf, gap)

    def z(self, value: float) -> float:
        """Return the value's distance from the mean, as the normal deviate that is equally rare."""
        t = self._t(value)
        return copysign(float(ndtri(stdtr(len(self.values) - 1, -abs(t)))), t)

    def probability_between(self, low: float, high: float) -> float:
        freedom = len(self.values) - 1
        return float(stdtr(freedom, self._t(high)) - stdtr(freedom, self._t(low)))
