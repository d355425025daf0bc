"""Choosing a model's columns again, from the training rows of one fold."""

from dataclasses import dataclass

import pandas as pd

from auditor.refit.rankings import Ranking
from auditor.stats.association import filled
from auditor.stats.types import Array


@dataclass(frozen=True)
class Reselection:
    ranking: Ranking
    pool: tuple[str, ...]
    chosen: tuple[str, ...]

    def features(self, taken: pd.DataFrame, values: Array, truth: Array, train: Array) -> pd.DataFrame:
        """Return the model's input with newly chosen columns in the places of those that lost.

        They take the old names, so a pipeline that addresses columns by name still runs.
        """
        top = self.ranking.top(values[train], truth[train], len(self.chosen))
        winners = {self.pool[position] for position in top}
        vacant = [name for name in self.chosen if name not in winners]
        arriving = values[:, [position for position in top if self.pool[position] not in self.chosen]]
        # The model may never have met a missing value, and so have no step that fills one.
        arriving = filled(arriving, medians_from=arriving[train])
        if taken.dtypes.eq("float64").all():  # one block is many times quicker to build, and to validate
            cells = taken.to_numpy(copy=True)
            cells[:, taken.columns.get_indexer(pd.Index(vacant))] = arriving
            return pd.DataFrame(cells, columns=taken.columns)
        return taken.assign(**dict(zip(vacant, arriving.T, strict=True)))
