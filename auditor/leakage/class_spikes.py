"""Values of a column that pile up in one class alone, as gaps that were filled by class do."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from auditor.stats.types import Array

# With fewer distinct values, any one of them is common by nature.
_MIN_LEVELS = 15
# A filled value stands out: it is in this many rows, and this many times as common as the class's next.
MIN_SPIKE_ROWS, _MIN_SHARE, _TIMES_NEXT = 8, 0.01, 4
_MIN_NEIGHBOURS = 60  # enough rows to know the class shares around a value
# Every column of every honest table is tested, and the value was picked for standing out.
_MAX_P_VALUE = 1e-6
# A class's mean may have been rounded before it was filled in. This is in the column's standard deviations.
_ROUNDING = 0.01
_RECORDED_DECIMALS, _MAX_FILLED = 2, 0.7  # a mean has more digits than a measurement, and fills a minority


@dataclass(frozen=True)
class Spike:
    value: float
    rows: int
    is_class_average: bool  # it is the mean or the median of the class's other rows


def subgroup_means(values: Array, labels: Array) -> tuple[Spike, ...]:
    """Return the values with more digits than the column is recorded to, if each is one class's alone."""
    has_extra_digits = np.abs(values - values.round(_RECORDED_DECIMALS)) > 1e-6 * np.maximum(np.abs(values), 1)
    if not _MIN_SHARE < has_extra_digits.mean() < _MAX_FILLED or len(np.unique(labels[has_extra_digits])) < 2:
        return ()
    by_value = pd.Series(labels).groupby(values).agg(["size", "nunique", "first"])
    is_extra, is_pure = by_value.index.isin(values[has_extra_digits]), by_value["nunique"] == 1
    is_common = by_value["size"] >= MIN_SPIKE_ROWS
    # One value for each class is the usual case. And a subject's repeated rows make every value pure.
    if is_extra.sum() <= len(np.unique(labels)) or not is_pure[is_extra].all() or is_pure[~is_extra].all():
        return ()
    if (~is_extra).sum() < _MIN_LEVELS:
        return ()
    common = by_value[is_extra & is_common]
    shares = np.bincount(labels)[common["first"]] / len(labels)
    if np.prod(shares ** (common["size"] - 1)) > _MAX_P_VALUE or is_pure[~is_extra & is_common].mean() > 0.5:
        return ()
    extra = by_value[is_extra]
    return tuple(Spike(value, rows, False) for value, rows in zip(extra.index, extra["size"], strict=True))


def class_spikes(values: Array, labels: Array) -> tuple[Spike, ...]:
    """Return the values that pile up in one class each, amid values that the classes share."""
    if len(np.unique(values)) < _MIN_LEVELS:
        return ()
    peaks = {label: peak for label in np.unique(labels) if (peak := _peak(values, labels == label)) is not None}
    is_usual = ~np.isin(values, list(peaks.values()))
    p_values = {label: _p_value(values, labels == label, peak, is_usual) for label, peak in peaks.items()}
    if min(p_values.values(), default=1) > _MAX_P_VALUE or len(set(peaks.values())) < len(peaks):
        return ()
    spikes = []
    for label, peak in peaks.items():
        own = values[(labels == label) & (values != peak)]
        averages = np.array([own.mean(), np.median(own), np.median(values[labels == label])])
        is_average = bool((np.abs(averages - peak) <= _ROUNDING * values.std()).any())
        spikes.append(Spike(peak, int((values == peak).sum()), is_average))
    return tuple(spikes)


def _peak(values: Array, is_member: Array) -> float | None:
    """Return the class's one outstanding value. A pile at either end is a floor or a cap, and not a filled gap."""
    is_inside = (values > values.min()) & (values < values.max()) & (values != 0)
    distinct, counts = np.unique(values[is_member & is_inside], return_counts=True)
    if len(counts) < _MIN_LEVELS / 3:
        return None
    runner_up, most = np.sort(counts)[-2:]
    is_outstanding = most >= max(MIN_SPIKE_ROWS, _MIN_SHARE * is_member.sum(), _TIMES_NEXT * runner_up)
    if is_outstanding:
        return float(distinct[counts.argmax()])
    return None


def _p_value(values: Array, is_member: Array, peak: float, is_usual: Array) -> float:
    """Fisher's exact test of the class's share at the value against its share at the nearest other values."""
    is_at = values == peak
    nearest = np.argsort(np.abs(values[is_usual] - peak), kind="stable")[: max(_MIN_NEIGHBOURS, int(is_at.sum()))]
    around, at = is_member[is_usual][nearest], is_member[is_at]
    if _TIMES_NEXT * (~at).sum() > len(at):  # the other classes have the value too
        return 1.0
    return float(hypergeom.sf(at.sum() - 1, len(at) + len(around), at.sum() + around.sum(), len(at)))
