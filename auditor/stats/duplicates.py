"""Rows that repeat others, and how many repeats a real table has by nature.

Two null models are used. Across a random split, a test row has a match among the training rows as often as a training
row has one among the others; that holds for any table. Within one table, a repeat is a copy only if its values are
too rare to meet by chance, since coarse columns and values at a detection limit repeat honestly.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import bdtrc

from auditor.stats.types import Array

# Several tests are run on every honest table, so each needs a very small p-value.
_MAX_P_VALUE = 1e-4
# Chance is estimated roughly, so only this many times as many repeats are beyond it.
_TIMES_CHANCE = 5
# A set of equal rows that chance would start less often than this is a set of copies.
_MAX_EXPECTED_MATCHES = 0.2
# Copying spreads over many rows. A few rows that each recur very often are a floor, a default or a blank.
_MIN_COPIED_ROWS, _MAX_TIMES_TYPICAL = 3, 10
# Copies share their outcome. Different cases that happen to look alike often do not.
MIN_AGREEMENT = 0.95
# A split that is not quite random may add this share of matches.
_SPLIT_ALLOWANCE = 0.03
# A near duplicate is this close, in standard deviations for each column, and this much closer than the crowd.
_CLOSE, _CLOSER_THAN_CROWD, _CROWD = 0.15, 0.3, 12
# Columns that depend on each other give about this share more near duplicates than shuffled ones do.
_DEPENDENCE = 0.03
_PROBES, _MAX_DIMENSIONS = 500, 10


@dataclass(frozen=True, eq=False)
class Repeats:
    rows: Array
    expected: float  # as many by chance


def _column_hashes(codes: Array) -> Array:
    multipliers = np.random.default_rng(0).integers(1, 2**63, codes.shape[1], np.uint64)
    mixed = (codes.astype(np.uint64) + np.uint64(1)) * multipliers
    return np.asarray((mixed ^ (mixed >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15))


def identities(codes: Array) -> Array:
    """Return a number for each row, the same for rows whose codes are all the same."""
    return np.unique(_column_hashes(codes).sum(axis=1), return_inverse=True)[1]


def _pairs(identity: Array) -> float:
    sizes = np.unique(identity, return_counts=True)[1].astype(float)
    return float((sizes * (sizes - 1)).sum() / 2)


def _pairs_by_chance(codes: Array) -> float:
    """Estimate the equal pairs that these distinct rows imply.

    One estimate takes the columns as independent. The other allows for their dependence: where rows match
    by chance, many more pairs miss in just one column than match in all.
    """
    hashes, all_pairs = _column_hashes(codes), len(codes) * (len(codes) - 1) / 2
    whole = hashes.sum(axis=1)
    match = np.array([_pairs(column) / all_pairs for column in codes.T])
    near_misses = np.array([_pairs(whole - column) for column in hashes.T])
    return float(max(all_pairs * match.prod(), (near_misses * match / np.maximum(1 - match, 1e-9)).max()))


def agrees(first: Array, second: Array, truth: Array) -> Array:
    """Say for each pair of rows whether they have the same outcome; for a quantity, very nearly the same."""
    if truth.dtype.kind == "f":
        tolerance = 0.05 * truth.std()
    else:
        tolerance = 0
    return np.asarray(np.abs(truth[first].astype(float) - truth[second]) <= tolerance)


def copies_within(codes: Array, truth: Array) -> Repeats | None:
    """Return the rows that copy an earlier row, or None if the table's repeats are natural."""
    _, firsts, identity, sizes = np.unique(
        identities(codes), return_index=True, return_inverse=True, return_counts=True
    )
    if (sizes > 1).sum() < _MIN_COPIED_ROWS:
        return None
    distinct = codes[firsts]
    log_share = sum(np.log(np.bincount(column)[column] / len(column)) for column in distinct.T)
    is_copied = (sizes > 1) & (len(distinct) * np.exp(log_share) < _MAX_EXPECTED_MATCHES)
    if is_copied.sum() < _MIN_COPIED_ROWS:
        return None
    is_copied &= sizes <= _MAX_TIMES_TYPICAL * np.median(sizes[is_copied])
    expected = _pairs_by_chance(distinct)
    rows = np.flatnonzero(is_copied[identity] & (firsts[identity] != np.arange(len(codes))))
    if is_copied.sum() <= _TIMES_CHANCE * expected + 2:
        return None
    if agrees(rows, firsts[identity[rows]], truth).mean() >= MIN_AGREEMENT:
        return Repeats(rows, expected)
    return None


def copies_across(identity: Array, truth: Array, train: Array, test: Array) -> Repeats | None:
    """Return the test rows that equal a training row, outcome and all, if more do than a random split gives."""
    labelled = identities(np.column_stack([identity, np.unique(truth, return_inverse=True)[1]]))
    counts = np.bincount(labelled[train], minlength=labelled.max() + 1)
    return _beyond_a_random_split(test, counts[labelled[test]] > 0, float((counts[labelled[train]] > 1).mean()))


def _beyond_a_random_split(test: Array, has_match: Array, natural_share: float) -> Repeats | None:
    # The natural share is itself an estimate, and rows that match tend to come in clusters.
    allowed = natural_share + min(_SPLIT_ALLOWANCE, 2 * natural_share) + 0.2 * natural_share * (1 - natural_share)
    p_value = bdtrc(has_match.sum() - 1, len(test), min(1.0, allowed + 0.5 / len(test)))
    if has_match.any() and p_value < _MAX_P_VALUE:
        return Repeats(test[has_match], natural_share * len(test))
    return None


def projected(numbers: Array, categories: Array) -> Array:
    """Return points whose distances are per column, in few enough dimensions for a tree, with categories apart."""
    width = numbers.shape[1]
    if width > _MAX_DIMENSIONS:
        numbers = numbers @ np.random.default_rng(0).normal(size=(width, _MAX_DIMENSIONS)) / np.sqrt(_MAX_DIMENSIONS)
    return np.column_stack([numbers / np.sqrt(width), 10.0 * categories])


def _neighbours(points: Array, probes: Array) -> tuple[Array, Array]:
    """Return each probe's neighbours among the points, and which of them are near duplicates. Exact ones are not."""
    count = min(_CROWD, len(points))
    distances, rows = map(np.asarray, KDTree(points).query(probes, k=count, eps=0.1))
    # A rare category has no crowd of its own, so the crowd is measured on the numbers alone.
    crowd = np.asarray(KDTree(points[:, :-1]).query(probes[:, :-1], k=[count], eps=0.1)[0])
    return rows, (distances > 1e-9) & (distances < np.minimum(_CLOSE, _CLOSER_THAN_CROWD * crowd))


def near_copies_across(points: Array, truth: Array, train: Array, test: Array, *, seed: int) -> Repeats | None:
    """Return the test rows that nearly equal a training row, if more do than a random split gives."""
    rng = np.random.default_rng(seed)

    def has_match(probes: Array) -> Array:
        neighbours, is_near = _neighbours(points[train], points[probes])
        return np.asarray((is_near & agrees(train[neighbours], probes[:, None], truth)).any(axis=1))

    natural_share = float(has_match(rng.permutation(train)[: 4 * _PROBES]).mean())
    sample = rng.permutation(test)[: 4 * _PROBES]
    if _beyond_a_random_split(sample, has_match(sample), natural_share) is None:
        return None
    return Repeats(test[has_match(test)], natural_share * len(test))


def near_pairs_within(numbers: Array, categories: Array, truth: Array, *, seed: int) -> Repeats | None:
    """Return pairs of near duplicates, if they are commoner than with the columns shuffled and share their outcomes."""
    rng, points = np.random.default_rng(seed), projected(numbers, categories)
    probes = rng.permutation(len(points))[:_PROBES]
    rows, is_near = _neighbours(points, points[probes])
    has_match = is_near.any(axis=1)
    if has_match.sum() < 5:
        return None
    # Shuffling within each category and class keeps the clusters that make neighbours close by nature.
    if truth.dtype.kind == "f":
        cells = categories
    else:
        cells = categories * (int(truth.max()) + 1) + truth
    home, mixed = np.argsort(cells, kind="stable"), np.empty_like(numbers)
    for column in range(numbers.shape[1]):
        mixed[home, column] = numbers[np.lexsort((rng.random(len(cells)), cells)), column]
    shuffled = projected(mixed, categories)
    by_chance = float(_neighbours(shuffled, shuffled[probes])[1].any(axis=1).mean())
    if bdtrc(has_match.sum() - 1, len(probes), min(1.0, 1.2 * by_chance + _DEPENDENCE)) > _MAX_P_VALUE:
        return None
    is_alike = agrees(rows, probes[:, None], truth)
    with_match = is_alike[has_match, is_near[has_match].argmax(axis=1)]
    with_crowd = is_alike[has_match, -3:].mean()
    # Chance matches agree no more than the crowd does, so expect that of their share and perfection of the rest.
    chance_part = min(1.0, by_chance / has_match.mean())
    if with_match.mean() < MIN_AGREEMENT - chance_part * (1 - with_crowd) or with_match.mean() <= with_crowd:
        return None
    if chance_part > 0.1 and bdtrc(with_match.sum() - 1, len(with_match), with_crowd) > _MAX_P_VALUE:
        return None
    rows, is_near = _neighbours(points, points)
    return Repeats(np.column_stack([np.nonzero(is_near)[0], rows[is_near]]), by_chance * len(points) / 2)


def oversampled_classes(codes: Array, labels: Array) -> Repeats | None:
    """Return the repeats of any class whose rows were drawn again at random, while another class's were not.

    Distinct rows are counted, not repeats, so one class's block of zeros counts once.
    """
    shares, found = [], []
    for members in (np.flatnonzero(labels == label) for label in np.unique(labels)):
        _, firsts, sizes = np.unique(identities(codes[members]), return_index=True, return_counts=True)
        shares.append(((sizes > 1).sum() + 1) / len(sizes))
        # Drawing at random gives counts near Poisson's. Natural repeats pile up on a few common rows.
        is_even = sizes.var() < 2 * (sizes.mean() - 1) + 0.1
        if (sizes > 1).sum() >= 10 and is_even and (sizes > 1).sum() > _pairs_by_chance(codes[members][firsts]):
            found.append((shares[-1], np.delete(members, firsts)))
    control = min(shares)
    rows = [repeats for share, repeats in found if share > max(0.15, _TIMES_CHANCE * control)]
    if not rows:
        return None
    repeats = np.sort(np.concatenate(rows))
    counts = np.bincount(np.delete(labels, repeats).astype(int))
    # A sampler tops up the smaller classes, never the largest.
    if np.any(labels[repeats] == counts.argmax()):
        return None
    return Repeats(repeats, control * len(repeats))
