"""How many rows it takes to tell two scores apart."""

from itertools import count
from math import ceil, sqrt

import numpy as np
from scipy.special import bdtr, gammaln, ndtri, xlog1py, xlogy

from auditor.stats.proportion import z_for

# Beyond this the exact size is within 2% of the approximate one.
_MAX_EXACT_ROWS = 20_000


def rows_for_difference(difference: float, null_sd: float, sd: float, *, level: float, power: float) -> int:
    """The size at which a z-test finds the difference. The deviations are for one row, without it and with it."""
    return ceil(((z_for(level) * null_sd + float(ndtri(power)) * sd) / difference) ** 2)


def unpaired_rows(first: float, second: float, *, level: float = 0.95, power: float = 0.8) -> int:
    """Rows in each of two separate test sets, for two proportions."""
    middle, sd = (first + second) / 2, sqrt(first * (1 - first) + second * (1 - second))
    return rows_for_difference(first - second, sqrt(2 * middle * (1 - middle)), sd, level=level, power=power)


def paired_rows(difference: float, disagreement: float, *, level: float = 0.95, power: float = 0.8) -> tuple[int, int]:
    """Shared rows, by the approximation of Connor (1987) and for McNemar's exact test.

    `disagreement` is the share of rows on which just one of the two is right.
    """
    rough = rows_for_difference(
        difference, sqrt(disagreement), sqrt(disagreement - difference**2), level=level, power=power
    )
    if rough > _MAX_EXACT_ROWS:
        return rough, rough
    return rough, next(
        rows for rows in count(rough) if mcnemar_power(rows, difference, disagreement, level=level) >= power
    )


def mcnemar_power(rows: int, difference: float, disagreement: float, *, level: float = 0.95) -> float:
    reach = 7 * sqrt(rows * disagreement) + 1
    split = np.arange(max(1, int(rows * disagreement - reach)), min(rows, int(rows * disagreement + reach)) + 1)
    ways = gammaln(rows + 1) - gammaln(split + 1) - gammaln(rows - split + 1)
    chances = np.exp(ways + xlogy(split, disagreement) + xlog1py(rows - split, -disagreement))
    # The largest minority that the test rejects lies within one of its normal approximation.
    near = np.floor((split - z_for(level) * np.sqrt(split)) / 2).astype(int) + np.arange(-2, 2)[:, None]
    critical = np.where((near >= 0) & (2 * bdtr(near.clip(0), split, 0.5) <= 1 - level), near, -1).max(axis=0)
    leaning = (1 + abs(difference) / disagreement) / 2
    rejects = bdtr(critical.clip(0), split, 1 - leaning) + bdtr(critical.clip(0), split, leaning)
    return float(chances @ np.where(critical >= 0, rejects, 0))
