"""What trying one piece of knowledge gives."""

from dataclasses import dataclass

import pandas as pd

from auditor.evidence.lab import Lab
from auditor.evidence.run import Run
from auditor.inputs.case import Case
from auditor.stats.types import Array


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    informed: Run
    twins: dict[str, Run]  # the same model without the knowledge, in one or more ways
    predictors: float  # what it adds to the event budget's bill; negative if it saves
    remarks: tuple[str, ...] = ()


def training_part(lab: Lab, numbers: pd.DataFrame) -> tuple[Array, Array]:
    rows = lab.case.train
    return numbers.to_numpy()[rows], lab.case.outcome.truth[rows]


def event_side(case: Case) -> int:
    """Knowledge is stated for the event, but a model's coefficients are for the class that sorts last."""
    return -1 if case.outcome.classes and case.outcome.positive != max(case.outcome.classes) else 1
