"""Rows that are copies, or near copies, of others, beyond the duplicates that chance gives."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from auditor.evidence.lab import Lab, shared_by_claims
from auditor.evidence.lookalikes import is_identifier
from auditor.inputs.case import Case
from auditor.stats import duplicates
from auditor.stats.association import filled, standardised
from auditor.stats.types import Array

# Chance is estimated roughly, so only this many times as many duplicates are beyond it.
_TIMES_CHANCE = 5
# Copies share their outcome. Different people who happen to look alike often do not.
_LEAST_AGREEMENT = 0.95
_BEYOND_DOUBT = 1e-4
_MOST_COLUMNS = 60


@dataclass(frozen=True, eq=False)
class Twins:
    kind: Literal["exact", "near", "interpolated"]
    redundant: Array  # the rows to leave out: with known test rows, those of them that have a twin in training
    scored_rows: int
    expected: float  # as many by chance
    only_rarer_class: bool = False

    @property
    def share(self) -> float:
        return len(self.redundant) / self.scored_rows


@dataclass(frozen=True, eq=False)
class _Cells:
    codes: Array  # a number for each distinct value of each column
    numbers: Array  # the numeric columns, standardised
    categories: Array  # one number for each combination of the other columns


def _cells(case: Case) -> _Cells:
    """A copy may have been given a new id, and a test file may lack columns, so neither kind counts."""
    present = case.table if case.split is None else case.table.iloc[case.split.test]
    names = [name for name in case.columns.candidates if name in case.table][: 2 * _MOST_COLUMNS]
    names = [name for name in names if present[name].notna().any() and not is_identifier(case.table[name])]
    names = names[:_MOST_COLUMNS]
    numeric = case.numeric(names)
    values = case.numbers(numeric)
    # Rounded as float32 would, since a file that was saved again may differ in its last digits.
    columns = [*values.astype(np.float32).T, *(case.table[name].astype(str) for name in names if name not in numeric)]
    codes = np.column_stack([np.zeros(case.rows, int), *(pd.factorize(column)[0] + 1 for column in columns)])
    return _Cells(codes[:, 1:], standardised(filled(values)), duplicates.identities(codes[:, 1 + len(numeric) :]))


@shared_by_claims
def twins(lab: Lab) -> Twins | None:
    case, cells = lab.case, _cells(lab.case)
    if not cells.codes.size:
        return None
    return _exact(case, cells) or _interpolated(case, cells) or _near(case, cells)


@shared_by_claims
def duplicate_rows(lab: Lab) -> int:
    return lab.case.rows - len(np.unique(duplicates.identities(_cells(lab.case).codes)))


def _exact(case: Case, cells: _Cells) -> Twins | None:
    identity = duplicates.identities(cells.codes)
    redundant = _redundant(case, identity)
    if len(redundant) < 2:
        return None
    scored = case.rows if case.split is None else len(case.split.test)
    truth, first = case.outcome.truth, np.unique(identity, return_index=True)[1][identity]
    repeats = np.flatnonzero(first != np.arange(case.rows))
    by_chance = duplicates.pairs_by_chance(cells.codes)
    agree = (truth[repeats] == truth[first[repeats]]).mean() >= _LEAST_AGREEMENT
    if agree and duplicates.pairs(identity) > _TIMES_CHANCE * by_chance + 2:
        return Twins("exact", redundant, scored, by_chance * scored / case.rows, _in_rarer_class(case, repeats))
    if case.split is None:
        return None
    # Where duplicates are natural, a test row should have one no more often than a training row does.
    natural = float(pd.Series(identity[case.split.train]).duplicated(keep=False).mean())
    if bdtrc(len(redundant) - 1, scored, min(1.0, natural + 0.05)) < _BEYOND_DOUBT:
        return Twins("exact", redundant, scored, natural * scored)
    return None


def _near(case: Case, cells: _Cells) -> Twins | None:
    # Rows of one group, or neighbours in time, are near copies by nature, and the folds already allow for them.
    if cells.numbers.shape[1] < 2 or case.structure.ties:
        return None
    found = duplicates.near_twins(cells.numbers, cells.categories, case.outcome.truth, seed=case.options.seed)
    if found is None:
        return None
    links = coo_array((np.ones(len(found.pairs)), tuple(found.pairs.T)), shape=(case.rows, case.rows))
    redundant = _redundant(case, connected_components(links, directed=False)[1])
    scored = case.rows if case.split is None else len(case.split.test)
    if len(redundant) < 2:
        return None
    return Twins(
        "near",
        redundant,
        scored,
        found.share_by_chance * scored / (1 if case.split else 2),
        _in_rarer_class(case, found.pairs[:, 0]),
    )


def _interpolated(case: Case, cells: _Cells) -> Twins | None:
    truth = case.outcome.truth
    if truth.dtype.kind != "b":
        return None
    made_up = [np.flatnonzero(side)[duplicates.between_neighbours(cells.numbers[side])] for side in (truth, ~truth)]
    fewer, more = sorted(made_up, key=len)
    redundant = more if case.split is None else np.intersect1d(more, case.split.test)
    if len(redundant) < 3 or len(more) < _TIMES_CHANCE * (len(fewer) + 2):
        return None
    scored = case.rows if case.split is None else len(case.split.test)
    return Twins("interpolated", redundant, scored, len(fewer) * scored / case.rows, only_rarer_class=True)


def _redundant(case: Case, identity: Array) -> Array:
    """Twins within one declared group are expected, and the folds already keep them together."""
    rows = pd.DataFrame({"identity": identity, "group": np.arange(case.rows)})
    if case.structure.groups is not None:
        rows["group"] = case.structure.groups
    if case.split is None:
        return np.flatnonzero(rows["group"] != rows.groupby("identity")["group"].transform("first"))
    train, test = rows.iloc[case.split.train], rows.iloc[case.split.test]
    return case.split.test[(test["identity"].isin(train["identity"]) & ~test["group"].isin(train["group"])).to_numpy()]


def _in_rarer_class(case: Case, repeats: Array) -> bool:
    """Say whether the repeats are all of one class, which is the rarer without them."""
    truth = case.outcome.truth
    if truth.dtype.kind != "b" or len(repeats) < 10:
        return False
    side = truth[repeats].mean() > 0.5
    return bool(
        (truth[repeats] == side).mean() >= _LEAST_AGREEMENT and (np.delete(truth, repeats) == side).mean() < 0.5
    )
