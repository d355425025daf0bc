"""Counting duplicate rows, and how many of them chance would give."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import bdtrc

from auditor.stats.types import Array

_NEIGHBOURS = 12
# A near twin is this close, in standard deviations for each column, and this much closer than the crowd.
_CLOSE, _CLOSER_THAN_CROWD = 0.15, 0.3
_PROBES, _MOST_DIMENSIONS = 500, 10
_BEYOND_DOUBT = 1e-4
# Columns that depend on each other give about this share more near twins than shuffled ones do.
_DEPENDENCE = 0.03
_ON_THE_LINE = 1e-6
_MOST_ROWS_FOR_LINES = 20_000


def _column_hashes(codes: Array) -> Array:
    mixed = (codes.astype(np.uint64) + np.uint64(1)) * np.random.default_rng(0).integers(
        1, 2**63, codes.shape[1], np.uint64
    )
    return np.asarray((mixed ^ (mixed >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15))


def identities(codes: Array) -> Array:
    """Return a number for each row, the same for rows that are the same."""
    return np.unique(_column_hashes(codes).sum(axis=1), return_inverse=True)[1]


def pairs(identity: Array) -> float:
    sizes = np.unique(identity, return_counts=True)[1].astype(float)
    return float((sizes * (sizes - 1)).sum() / 2)


def pairs_by_chance(codes: Array) -> float:
    """Estimate the identical pairs among rows that are not copies.

    One estimate takes the columns as independent. The other allows for their dependence: where rows match
    by chance, many more pairs miss in just one column than match in all.
    """
    rows, hashes = len(codes), _column_hashes(codes)
    whole, all_pairs = hashes.sum(axis=1), rows * (rows - 1) / 2
    match = np.array([pairs(column) / all_pairs for column in codes.T])
    near_misses = np.array([pairs(whole - column) for column in hashes.T]) - pairs(whole)
    return float(max(all_pairs * match.prod(), (near_misses * match / np.maximum(1 - match, 1e-9)).max()))


@dataclass(frozen=True, eq=False)
class NearTwins:
    pairs: Array
    share_by_chance: float


def _projected(numbers: Array, categories: Array) -> Array:
    """Return points whose distances are per column, in few enough dimensions for a tree, with categories apart."""
    width = numbers.shape[1]
    if width > _MOST_DIMENSIONS:
        numbers = numbers @ np.random.default_rng(0).normal(size=(width, _MOST_DIMENSIONS)) / np.sqrt(_MOST_DIMENSIONS)
    return np.column_stack([numbers / np.sqrt(width), 10.0 * categories])


def _neighbours(points: Array, probes: Array) -> tuple[Array, Array]:
    """Return each probe's neighbours, and which of them are near twins. Exact duplicates are not."""
    count = min(_NEIGHBOURS, len(points))
    distances, rows = map(np.asarray, KDTree(points).query(points[probes], k=count, eps=0.1))
    # A rare category has no crowd of its own, so the crowd is measured on the numbers alone.
    crowd = np.asarray(KDTree(points[:, :-1]).query(points[probes, :-1], k=[count], eps=0.1)[0])
    return rows, (distances > 1e-9) & (distances < np.minimum(_CLOSE, _CLOSER_THAN_CROWD * crowd))


def near_twins(numbers: Array, categories: Array, truth: Array, *, seed: int) -> NearTwins | None:
    """Find near twins, if they are commoner than with the columns shuffled and their outcomes give them away."""
    rng, points = np.random.default_rng(seed), _projected(numbers, categories)
    probes = rng.permutation(len(points))[:_PROBES]
    rows, is_twin = _neighbours(points, probes)
    has_twin = is_twin.any(axis=1)
    if has_twin.sum() < 5:
        return None
    # Shuffling within each category and class keeps the clusters that make neighbours close by nature.
    cells = categories if truth.dtype.kind == "f" else categories * (int(truth.max()) + 1) + truth
    home, mixed = np.argsort(cells, kind="stable"), np.empty_like(numbers)
    for column in range(numbers.shape[1]):
        mixed[home, column] = numbers[np.lexsort((rng.random(len(cells)), cells)), column]
    shuffled = _projected(mixed, categories)
    by_chance = float(_neighbours(shuffled, probes)[1].any(axis=1).mean())
    if bdtrc(has_twin.sum() - 1, len(probes), min(1.0, 1.2 * by_chance + _DEPENDENCE)) > _BEYOND_DOUBT:
        return None
    tolerance = 0.05 * truth.std() if truth.dtype.kind == "f" else 0
    agrees = np.abs(truth[rows].astype(float) - truth[probes, None]) <= tolerance
    with_twin = agrees[has_twin, is_twin[has_twin].argmax(axis=1)]
    with_crowd = agrees[has_twin, -3:].mean()
    # Chance twins agree no more than the crowd does, so expect that of their share and perfection of the rest.
    chance_part = min(1.0, by_chance / has_twin.mean())
    if with_twin.mean() < 1 - chance_part * (1 - with_crowd) - 0.05 or with_twin.mean() <= with_crowd:
        return None
    if chance_part > 0.1 and bdtrc(with_twin.sum() - 1, len(with_twin), with_crowd) > _BEYOND_DOUBT:
        return None
    rows, is_twin = _neighbours(points, np.arange(len(points)))
    return NearTwins(np.column_stack([np.nonzero(is_twin)[0], rows[is_twin]]), by_chance)


def between_neighbours(numbers: Array) -> Array:
    """Say which rows lie on the straight line between two others, as SMOTE's rows do."""
    is_varied = np.array([len(np.unique(column)) > 10 for column in numbers.T], dtype=bool)
    if is_varied.sum() < 3 or not _NEIGHBOURS < len(numbers) <= _MOST_ROWS_FOR_LINES:
        return np.zeros(len(numbers), dtype=bool)
    points = _projected(numbers[:, is_varied], np.zeros(len(numbers)))
    rows = np.asarray(KDTree(points).query(points, k=min(2 * _NEIGHBOURS, len(points)), eps=0.1)[1])
    arms = points[rows[:, 1:]] - points[:, None]
    arms /= np.maximum(np.linalg.norm(arms, axis=2, keepdims=True), 1e-9)
    return np.asarray((arms @ arms.transpose(0, 2, 1)).min(axis=(1, 2)) < _ON_THE_LINE - 1)
