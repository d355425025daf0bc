"""How many rows it takes to state a score within a margin."""

from math import ceil, sqrt

from auditor.stats.types import IntervalAtZ

_MAX_ROWS = 10**9


def wald_rows(share: float, margin: float, *, z: float) -> int:
    """The textbook size for a proportion: z² p (1 − p) / margin², rounded up."""
    return ceil(z**2 * share * (1 - share) / margin**2)


def half_width_at(spread: IntervalAtZ, rows: int, other_rows: float, *, z: float) -> float:
    """Return the half-width that an interval from `rows` rows would have on `other_rows`."""
    return spread(z * sqrt(rows / other_rows)).half_width


def rows_for_margin(spread: IntervalAtZ, rows: int, margin: float, *, z: float) -> int | None:
    """Return the least size at which this interval meets the margin, or None if none would."""

    def is_enough(size: int) -> bool:
        return half_width_at(spread, rows, size, z=z) <= margin

    # Bisecting on one side of the present size keeps the answer in step with the present interval.
    if is_enough(rows):
        too_few, enough = (0, rows)
    else:
        too_few, enough = (rows, _MAX_ROWS)
    if not is_enough(enough):
        return None
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if is_enough(middle):
            too_few, enough = (too_few, middle)
        else:
            too_few, enough = (middle, enough)
    return enough


def wald_working(share: float, margin: float, *, z: float) -> str:
    return (
        f"Rows needed = z² × p × (1 − p) ÷ margin² = {z:.2f}² × {share:.3f} × {1 - share:.3f} ÷ {margin:g}² = "
        f"{wald_rows(share, margin, z=z):,}, rounded up."
    )
