"""The rows of an audit, read and checked."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.inputs.structure import Structure
from auditor.inputs.tables.columns import Columns
from auditor.stats.types import Array
from auditor.tasks.outcome import Outcome


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """`table` holds every row that has an outcome, with those of a test file last."""

    table: pd.DataFrame
    columns: Columns
    outcome: Outcome
    structure: Structure
    unlabelled: pd.DataFrame = field(default_factory=pd.DataFrame)  # the rows that were left out for having no outcome

    @property
    def rows(self) -> int:
        return len(self.table)

    @cached_property
    def kinds(self) -> dict[str, str]:
        return {name: dtype.kind for name, dtype in self.table.dtypes.items() if isinstance(name, str)}

    def units(self, rows: Array | slice = slice(None)) -> int:
        """Return how many independent cases these rows are: their groups, or else the rows themselves."""
        groups = self.structure.groups
        if groups is None:
            return len(self.outcome.truth[rows])
        return len(np.unique(groups[rows]))

    def events(self, rows: Array | slice = slice(None)) -> int:
        """Return the units in the rarest class that the table holds. For a quantity, every unit counts."""
        if self.structure.groups is None:
            return self.outcome.rarer_count(rows)
        positions, strata = np.arange(self.rows)[rows], self.outcome.task.strata(self.outcome.truth)
        return min(self.units(positions[strata[positions] == label]) for label in np.unique(strata))

    def numeric(self, columns: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in columns if self.kinds[name] in "biuf")

    def numbers(self, columns: tuple[str, ...]) -> Array:
        """Return numeric columns as floats, with NaN for every cell that is not a finite number."""
        values = self.table[list(columns)].to_numpy(dtype=float, na_value=np.nan, copy=True)
        values[np.isinf(values)] = np.nan
        return values
