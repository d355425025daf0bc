"""Folds for rows that are tied together by a group or by time."""

from functools import lru_cache

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from auditor.inputs.design import Split
from auditor.inputs.structure import Structure
from auditor.stats.types import Array

# Stratifying groups is slow. With more than this, in all or in every class, chance balances the classes.
_MAX_STRATIFIED_GROUPS, _MAX_IN_A_CLASS = 1000, 200
_GROUP_PARTS = 3


def dependent_splits(
    structure: Structure, strata: Array | None, count: int, seed: int | None, start: float
) -> list[Split]:
    """Return one repeat. With times, the rows after the share `start` are tested in turn on all before them."""
    if structure.times is None:
        assert structure.groups is not None
        return _grouped(structure.groups, strata, count, seed)
    forward = _forward(structure.times, count, start)
    if structure.groups is None:
        return forward
    groups = structure.groups
    purged = [Split(split.train[~np.isin(groups[split.train], groups[split.test])], split.test) for split in forward]
    if all(2 * len(new.train) >= len(old.train) for new, old in zip(purged, forward, strict=True)):
        return purged
    # The groups run right through the period, so each stretch is tested a part of the groups at a time.
    parts = _grouped(groups, None, _GROUP_PARTS, seed)
    crossed = [
        Split(np.intersect1d(split.train, part.train), np.intersect1d(split.test, part.test))
        for split in forward
        for part in parts
    ]
    return [split for split in crossed if len(split.train) and len(split.test)]


def _grouped(groups: Array, strata: Array | None, count: int, seed: int | None) -> list[Split]:
    distinct, codes = np.unique(groups, return_inverse=True)
    count = min(count, len(distinct))
    if seed is None:
        return [Split(*pair) for pair in GroupKFold(count).split(codes, groups=codes)]
    if (
        strata is not None
        and len(distinct) <= _MAX_STRATIFIED_GROUPS
        and _fewest_groups(codes, strata) <= _MAX_IN_A_CLASS
    ):
        fold_of_row = _stratified(np.array([codes, strata], dtype=np.int32).tobytes(), count, seed)
    else:
        fold_of_row = (np.random.default_rng(seed).permutation(len(distinct)) % count)[codes]
    return [
        Split(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in np.unique(fold_of_row)
    ]


def _fewest_groups(codes: Array, strata: Array) -> int:
    return min(len(np.unique(codes[strata == each])) for each in np.unique(strata))


@lru_cache(maxsize=16)  # drawing these takes longer than fitting them, and every rival wants the same ones
def _stratified(codes_and_strata: bytes, count: int, seed: int) -> Array:
    codes, strata = np.frombuffer(codes_and_strata, dtype=np.int32).reshape(2, -1)
    fold_of_row = np.empty(len(codes), dtype=np.int32)
    for fold, (_, test) in enumerate(
        StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(codes, strata, codes)
    ):
        fold_of_row[test] = fold
    return fold_of_row


def _forward(times: Array, count: int, start: float) -> list[Split]:
    """Rows of the same time always fall on the same side."""
    ordered = np.sort(times)
    cuts = np.unique(ordered[(np.linspace(start, 1, count, endpoint=False) * len(times)).astype(int)])
    if cuts[-1] > ordered[0]:
        cuts = cuts[cuts > ordered[0]]
    else:
        cuts = ordered[ordered > ordered[0]][:1]
    ends = [*cuts[1:], np.inf]
    return [
        Split(np.flatnonzero(times < cut), np.flatnonzero((times >= cut) & (times < end)))
        for cut, end in zip(cuts, ends, strict=True)
    ]
