"""The case: everything that was handed over, read and checked."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auditor.inputs.claim import Claim
from auditor.inputs.claim_set import DroppedClaim
from auditor.inputs.columns import Columns
from auditor.inputs.design import CrossValidation, Design, Holdout, Split
from auditor.inputs.expression import Evaluated
from auditor.inputs.knowledge import Knowledge
from auditor.inputs.model import Model
from auditor.inputs.options import Options
from auditor.inputs.outcome import Outcome
from auditor.inputs.predictions import Predictions
from auditor.inputs.script import Script
from auditor.inputs.structure import Structure, Suspect
from auditor.record import InputHash
from auditor.stats.metrics import Metric
from auditor.stats.types import Array

# Repeats average out the luck of the folds, which is already small on this many rows or cells.
_MOST_REPEATS, _ROWS_IN_ALL_REPEATS, _CELLS_IN_ALL_REPEATS = 10, 40_000, 10_000_000


@dataclass(frozen=True, eq=False)
class StoredRival:
    rows: Array
    predictions: Predictions


@dataclass(frozen=True, eq=False)
class Case:
    """`table` holds every row, with those of a test file last."""

    claim: Claim
    model: Model
    table: pd.DataFrame
    columns: Columns
    outcome: Outcome
    design: Design
    structure: Structure
    script: Script | None
    options: Options
    inputs: tuple[InputHash, ...]
    notices: tuple[str, ...]
    stored: Predictions | None = None  # in place of a model
    fits_with_weights: bool = False
    rule: Evaluated | None = None
    rival: "Case | StoredRival | None" = None
    untouched: "Case | None" = None  # this one, with the rows of --holdout as its test rows
    knowledge: Knowledge | None = None
    suspects: tuple[Suspect, ...] = ()
    unlabelled: pd.DataFrame = field(default_factory=pd.DataFrame)  # the rows that were left out for having no outcome
    dropped_claims: tuple[DroppedClaim, ...] = ()

    @property
    def metric(self) -> Metric:
        return self.claim.metric

    @property
    def rows(self) -> int:
        return len(self.table)

    @property
    def split(self) -> Split | None:
        """The training and test rows, if the claim has test rows and they are known."""
        return self.design.split if isinstance(self.design, Holdout) else None

    @property
    def train(self) -> Array:
        """The rows that a fit may learn from: the known training rows, or else all of them."""
        return np.arange(self.rows) if self.split is None else self.split.train

    @property
    def training_rows(self) -> int:
        return self.rows - (self.design.test_rows if isinstance(self.design, Holdout) else 0)

    @property
    def scored_rows(self) -> int:
        return self.design.test_rows if isinstance(self.design, Holdout) else self.rows

    def units(self, rows: Array | slice = slice(None)) -> int:
        """Return how many independent cases these rows are: their groups, or else the rows themselves."""
        groups = self.structure.groups
        return len(self.outcome.truth[rows]) if groups is None else len(np.unique(groups[rows]))

    def events(self, rows: Array | slice = slice(None)) -> int:
        """Return the units in the rarest class that the table holds. For a quantity, every unit counts."""
        if self.outcome.task == "regression":
            return self.units(rows)
        if self.structure.groups is None:
            return self.outcome.rarer_count(rows)
        positions, truth = np.arange(self.rows)[rows], self.outcome.truth
        return min(self.units(positions[truth[positions] == label]) for label in np.unique(truth))

    @property
    def training_events(self) -> int:
        if self.split is not None:
            return self.events(self.split.train)
        return round(self.events() * self.training_rows / self.rows)

    @property
    def usual_repeats(self) -> int:
        cells = self.rows * max(1, len(self.columns.taken))
        return max(1, min(_MOST_REPEATS, _ROWS_IN_ALL_REPEATS // self.rows, _CELLS_IN_ALL_REPEATS // cells))

    @property
    def is_large(self) -> bool:
        """Say whether one set of folds scores much the same as another."""
        return 2 * self.rows > _ROWS_IN_ALL_REPEATS

    @cached_property
    def kinds(self) -> dict[str, str]:
        return {name: dtype.kind for name, dtype in self.table.dtypes.items() if isinstance(name, str)}

    def features(self) -> Any:
        """Return the model's columns, in the form in which it was fitted."""
        taken = self.table[list(self.columns.taken)].copy()  # a transformer may work in place
        return as_model_takes(taken, self.model.column_names is not None, self.model.reads_text)

    def at(self, rows: Array) -> "Case":
        """Return the case for some of the rows, to be cross-validated."""
        table = self.table.iloc[rows].reset_index(drop=True)
        return replace(
            self,
            table=table,
            outcome=self.outcome.at(rows),
            structure=self.structure.at(rows),
            design=CrossValidation(),
        )

    def is_enabled(self, check: str) -> bool:
        return check not in self.options.skip and (not self.options.checks or check in self.options.checks)

    def numeric(self, columns: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in columns if self.kinds[name] in "biuf")

    def numbers(self, columns: tuple[str, ...]) -> Array:
        """Return numeric columns as floats, with NaN for every cell that is not a finite number."""
        values = self.table[list(columns)].to_numpy(dtype=float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan)


def as_model_takes(taken: pd.DataFrame, has_names: bool, reads_text: bool) -> Any:
    return taken.iloc[:, 0] if reads_text else taken if has_names else taken.to_numpy()
