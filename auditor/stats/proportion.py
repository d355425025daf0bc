"""Intervals for a proportion."""

from math import sqrt

from scipy.special import ndtri

from auditor.stats.types import Interval


def z_for(level: float) -> float:
    """Return the normal quantile of a two-sided interval at this confidence level."""
    return float(ndtri(0.5 + level / 2))


def standard_error(share: float, rows: float) -> float:
    return sqrt(share * (1 - share) / rows)


def wald(share: float, rows: float, *, z: float) -> Interval:
    """The textbook interval, share ± z × SE. It is too narrow on few rows and near 0 or 1."""
    reach = z * standard_error(share, rows)
    return Interval(max(0.0, share - reach), min(1.0, share + reach))


def wilson(share: float, rows: float, *, z: float) -> Interval:
    """The score interval of Wilson (1927). With no rows, it is the whole range."""
    if rows == 0:
        return Interval(0.0, 1.0)
    pull = z**2 / rows
    centre = (share + pull / 2) / (1 + pull)
    reach = sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Interval(max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach)))
