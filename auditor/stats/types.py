"""Types shared by the statistics."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]


class Interval(NamedTuple):
    low: float
    high: float

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2


# An interval as a function of its normal quantile z. Four times the rows act as half the z,
# so the same function gives any confidence level and the interval at any other sample size.
IntervalAtZ = Callable[[float], Interval]

# score(truth, predicted, weights). Weights of shape (draws, rows) give one score a draw.
Score = Callable[[Array, Array, Array], Array]
