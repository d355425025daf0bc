"""Rebalancing the classes as an author did outside the model, either inside a fold or before the split."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from auditor.estimators.calls import call_model
from auditor.inputs.design import Split
from auditor.stats.association import filled
from auditor.stats.types import Array

Kind = Literal["copies", "interpolation", "thinning", "weights"]

_SMOTE_NEIGHBOURS = 5  # as in Chawla and others (2002)


@dataclass(frozen=True, eq=False)
class Resampled:
    """`sources` gives the row of the table behind each row of `features`, which `split` and `weights` index."""

    features: pd.DataFrame
    sources: Array
    split: Split
    weights: Array | None = None


@dataclass(frozen=True)
class OwnSampler:
    """The class of imbalanced-learn that the author's script names, with the settings that it states."""

    kind: type
    settings: tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Resampler:
    kind: Kind
    ratio: float  # of each smaller class to the largest, afterwards
    before_split: bool = False
    own: OwnSampler | None = None  # used in place of `kind` and `ratio`

    def apply(self, features: pd.DataFrame, truth: Array, split: Split, seed: int) -> Resampled:
        rng, rows = np.random.default_rng([seed, int(split.test.sum())]), np.arange(len(features))
        if self.before_split:
            in_view = np.concatenate([split.train, split.test])
        else:
            in_view = split.train
        classes = [in_view[truth[in_view] == label] for label in np.unique(truth[in_view])]
        if self.kind == "weights":
            return Resampled(features, rows, split, self._weights(classes, len(features)))
        if self.own is not None:
            dropped, parents, extra = _by_own_sampler(self.own, features, truth, in_view, seed)
        elif self.kind == "thinning":
            most = round(min(map(len, classes)) / self.ratio)
            dropped = np.concatenate([rng.permutation(members)[most:] for members in classes])
            parents, extra = rows[:0], features.iloc[:0]
        else:
            dropped, (parents, extra) = rows[:0], self._added_rows(features, classes, rng)
        added = len(features) + np.arange(len(parents))
        is_tested = rng.random(len(added)) < (len(split.test) / len(in_view) if self.before_split else 0)
        train = split.train[~np.isin(split.train, dropped)]
        if self.before_split:
            test = split.test[~np.isin(split.test, dropped)]
        else:
            test = split.test
        return Resampled(
            pd.concat([features, extra], ignore_index=True) if len(added) else features,
            np.concatenate([rows, parents]),
            Split(np.concatenate([train, added[~is_tested]]), np.concatenate([test, added[is_tested]])),
        )

    def _weights(self, classes: list[Array], rows: int) -> Array:
        weights, largest = np.zeros(rows), max(map(len, classes))
        for members in classes:
            weights[members] = max(1, self.ratio * largest / len(members))
        return np.asarray(weights * sum(map(len, classes)) / weights.sum())

    def _added_rows(
        self, features: pd.DataFrame, classes: list[Array], rng: np.random.Generator
    ) -> tuple[Array, pd.DataFrame]:
        size = round(max(map(len, classes)) * self.ratio)
        parents = [rng.choice(members, max(0, size - len(members))) for members in classes]
        if self.kind == "copies":
            return np.concatenate(parents), features.iloc[np.concatenate(parents)]
        made_up = [_between_neighbours(features, *pair, rng) for pair in zip(classes, parents, strict=True)]
        return np.concatenate(parents), pd.concat([each for each in made_up if len(each)] or made_up)


def _by_own_sampler(
    own: OwnSampler, features: pd.DataFrame, truth: Array, in_view: Array, seed: int
) -> tuple[Array, Array, pd.DataFrame]:
    """Return the rows that the sampler drops, a row of the same class for each that it adds, and those it adds."""
    sampler = call_model(own.kind, **dict(own.settings))
    if sampler.get_params().get("random_state", 0) is None:
        sampler.set_params(random_state=seed)
    given = features.iloc[in_view]
    result, labels = call_model(sampler.fit_resample, given, truth[in_view].astype(int))

    def numbered(table: pd.DataFrame) -> pd.MultiIndex:
        """Tell equal rows apart by their turn, so that a copy counts as an added row."""
        hashes = pd.util.hash_pandas_object(table, index=False)
        return pd.MultiIndex.from_arrays([hashes.to_numpy(), hashes.groupby(hashes.to_numpy()).cumcount().to_numpy()])

    positions = numbered(given).get_indexer(numbered(result))
    classes, firsts = np.unique(truth[in_view].astype(int), return_index=True)
    parents = in_view[firsts[np.searchsorted(classes, np.asarray(labels)[positions < 0])]]
    return np.delete(in_view, positions[positions >= 0]), parents, result[positions < 0]


def _between_neighbours(features: pd.DataFrame, rare: Array, parents: Array, rng: np.random.Generator) -> pd.DataFrame:
    """SMOTE's rows (Chawla and others, 2002). Text columns keep the parent's value."""
    numeric = features.select_dtypes("number")
    if numeric.empty or len(rare) < 2 or not len(parents):
        return features.iloc[parents]
    values = filled(numeric.to_numpy(dtype=float, na_value=np.nan))
    count = min(_SMOTE_NEIGHBOURS + 1, len(rare))
    nearest = NearestNeighbors(n_neighbors=count).fit(values[rare]).kneighbors(values[parents], return_distance=False)
    partners = rare[nearest[np.arange(len(parents)), rng.integers(1, count, len(parents))]]
    mixed = values[parents] + rng.random((len(parents), 1)) * (values[partners] - values[parents])
    return features.iloc[parents].assign(**dict(zip(numeric.columns, mixed.T, strict=True)))
