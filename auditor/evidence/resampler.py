"""Rebalancing the classes as an author did outside the model, either inside a fold or before the split."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from auditor.inputs.design import Split
from auditor.stats.association import filled
from auditor.stats.types import Array

_SMOTE_NEIGHBOURS = 5


@dataclass(frozen=True, eq=False)
class Resampled:
    """`sources` gives the row of the table behind each row of `features`, which `split` indexes."""

    features: pd.DataFrame
    sources: Array
    split: Split


@dataclass(frozen=True)
class Resampler:
    kind: Literal["copies", "interpolation", "thinning"]
    share: float  # of the rarer class, afterwards
    before_split: bool = False

    def apply(self, features: pd.DataFrame, truth: Array, split: Split, seed: int) -> Resampled:
        rng = np.random.default_rng([seed, int(split.test.sum())])
        in_view = np.concatenate([split.train, split.test]) if self.before_split else split.train
        is_rare = truth[in_view] == (truth.mean() < 0.5)
        rare, common, odds = in_view[is_rare], in_view[~is_rare], self.share / (1 - self.share)
        rows = np.arange(len(features))
        if self.kind == "thinning":
            dropped = rng.permutation(common)[round(len(rare) / odds) :]
            return Resampled(
                features, rows, Split(np.setdiff1d(split.train, dropped), np.setdiff1d(split.test, dropped))
            )
        parents = rng.choice(rare, max(0, round(len(common) * odds) - len(rare)))
        extra = features.iloc[parents] if self.kind == "copies" else _between_neighbours(features, rare, parents, rng)
        added = len(features) + np.arange(len(parents))
        is_tested = rng.random(len(added)) < (len(split.test) / len(in_view) if self.before_split else 0)
        return Resampled(
            pd.concat([features, extra], ignore_index=True),
            np.concatenate([rows, parents]),
            Split(np.concatenate([split.train, added[~is_tested]]), np.concatenate([split.test, added[is_tested]])),
        )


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
