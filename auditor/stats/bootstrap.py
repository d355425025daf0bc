"""The bootstrap, as row weights."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from auditor.stats.proportion import z_for
from auditor.stats.types import Array, Interval, IntervalAtZ

_MAX_DRAWS, _MIN_DRAWS = 2000, 200
_WEIGHTS_AT_ONCE, _WEIGHTS_IN_ALL = 2_000_000, 10_000_000


def deviations(
    statistic: Callable[[Array], Array], rows: int, *, seed: int, clusters: Array | None = None, is_slow: bool = False
) -> Array:
    """Return how far a statistic of row weights moves when the rows, or whole clusters of them, are drawn again."""
    if clusters is None:
        units = np.arange(rows)
    else:
        units = np.unique(clusters, return_inverse=True)[1]
    count = int(units.max()) + 1
    rng = np.random.default_rng(seed)
    if is_slow:
        draws = _MIN_DRAWS
    else:
        draws = int(np.clip(_WEIGHTS_IN_ALL // rows, _MIN_DRAWS, _MAX_DRAWS))
    batches = np.array_split(np.arange(draws), min(draws, 1 + draws * rows // _WEIGHTS_AT_ONCE))
    values = [
        statistic(
            np.array([np.bincount(rng.integers(count, size=count), minlength=count)[units] for _ in batch], dtype=float)
        )
        for batch in batches
    ]
    moved = (np.concatenate(values, axis=-1) - statistic(np.ones((1, rows)))).ravel()
    return np.asarray(moved[np.isfinite(moved)])


def percentile_spread(value: float, moved: Array) -> IntervalAtZ:
    """The 95% percentile interval around the value, stretched in proportion to z."""
    below, above = np.quantile(moved if moved.size else [-np.inf, np.inf], [0.025, 0.975], method="nearest") / z_for(
        0.95
    )
    return lambda z: Interval(value + z * min(0.0, float(below)), value + z * max(0.0, float(above)))


def design_quantile(
    plain: Callable[[Array], Array],
    weighted: Callable[[Array], Array],
    clusters: Array,
    *,
    level: float,
    seed: int,
    is_slow: bool = False,
) -> float:
    """Return the z at which an interval for equal, independent rows holds for weighted rows in clusters.

    It grows with the root of the design effect, and is Student's t where the clusters are few.
    """
    rows, count = len(clusters), len(np.unique(clusters))
    by_row = deviations(plain, rows, seed=seed, is_slow=is_slow)
    by_cluster = deviations(weighted, rows, seed=seed, clusters=clusters, is_slow=is_slow)
    if count < 2 or not by_row.size or not by_cluster.size or by_row.var() < 1e-20:
        effect = rows / count  # nothing shows how alike the rows are, so each cluster counts as one
    else:
        effect = max(1.0, float(by_cluster.var() / by_row.var()) * count / (count - 1))
    return small_sample_z(count, level) * float(np.sqrt(effect))


def small_sample_z(units: int, level: float) -> float:
    return float(stdtrit(max(1, units - 1), 0.5 + level / 2))
