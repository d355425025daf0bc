"""Some rows of a table. On a few hundred rows, slicing and checking a data frame costs more than most fits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config

from auditor.estimators.introspection import is_skipped, output_config, walk_estimators
from auditor.stats.types import Array

Positions = tuple[int, ...] | None  # None stands for every column

# Estimators from these read only the values, and never a column's name or declared type.
_READ_VALUES_ONLY = tuple(
    f"sklearn.{module}"
    for module in (
        *(
            "preprocessing._data",
            "preprocessing._encoders",
            "preprocessing._discretization",
            "preprocessing._polynomial",
        ),
        *("impute", "decomposition", "feature_selection._univariate", "feature_selection._variance", "pipeline"),
        *("linear_model", "svm", "tree", "neighbors", "naive_bayes", "discriminant_analysis", "neural_network"),
        *("ensemble._forest", "ensemble._gb", "ensemble._weight_boosting"),
    )
)


@dataclass(frozen=True, eq=False)
class RowView:
    table: pd.DataFrame
    rows: Array
    places: dict[str, int]
    _blocks: dict[Positions, Array | None]  # of all rows, shared by a table's sheets

    @classmethod
    def of(cls, table: pd.DataFrame) -> "RowView":
        return cls(table, np.arange(len(table)), {name: place for place, name in enumerate(table.columns)}, {})

    def __getitem__(self, positions: Array) -> "RowView":
        return RowView(self.table, self.rows[positions], self.places, self._blocks)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.table.shape[1]

    def frame(self, columns: Positions = None) -> pd.DataFrame:
        return (self.table if columns is None else self.table.iloc[:, list(columns)]).iloc[self.rows]

    def values(self, columns: Positions = None) -> Any:
        """Return the columns as an array, or as a frame if an array would lose their types."""
        if columns not in self._blocks:
            self._blocks[columns] = _block(self.table if columns is None else self.table.iloc[:, list(columns)])
        block = self._blocks[columns]
        # Column by column in memory, as a frame is: the layout decides the last bit of a sum.
        if block is None:
            return self.frame(columns)
        return block.take(self.rows, axis=1).T


def _block(table: pd.DataFrame) -> Array | None:
    types = set(table.dtypes)
    numeric = [each for each in types if isinstance(each, np.dtype) and each.kind in "biuf"]
    if len(numeric) == len(types) and any(each.kind != "b" for each in numeric):
        return np.ascontiguousarray(table.to_numpy(dtype=np.result_type(*numeric)).T)
    if all(str(each) in ("object", "str") for each in types):
        return np.ascontiguousarray(table.to_numpy(dtype=object).T)
    return None


def reads_values_only(step: Any) -> bool:
    return is_skipped(step) or all(
        type(part).__module__.startswith(_READ_VALUES_ONLY) and not gives_frames(part) for part in walk_estimators(step)
    )


def gives_frames(step: Any) -> bool:
    own = output_config(step)
    return bool(own.get("transform", get_config()["transform_output"]) != "default")
