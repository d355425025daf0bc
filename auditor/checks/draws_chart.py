"""The chart of a score among re-runs."""

import numpy as np

from auditor.record import Histogram, Point
from auditor.stats.draws import ScoreDistribution
from auditor.wording import capital


def draws_chart(draws: ScoreDistribution, mark: Point, axis: str, caption: str) -> Histogram:
    counts, edges = np.histogram(np.round(draws.values, 9), bins=min(12, max(5, len(draws.values) // 3)))
    if np.ptp(draws.values) < 1e-9:
        counts, edges = np.array([len(draws.values)]), np.array([draws.mean - 0.001, draws.mean + 0.001])
    return Histogram(caption, capital(axis), edges.tolist(), counts.tolist(), [mark])
