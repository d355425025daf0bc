"""A way of fitting the model: the cache's description of an experiment, and its cache key."""

from dataclasses import dataclass

from auditor.estimators.recipe import Tuning
from auditor.inputs.structure import Dependence
from auditor.refit.resampler import Resampler
from auditor.refit.reselection import Reselection


@dataclass(frozen=True)
class Experiment:
    """The default is the model's recipe, with every step inside the fold."""

    # "each" fits every candidate of the search and keeps the best of each repeat, as an un-nested search does.
    tuning: Tuning = "nested"
    reselection: Reselection | None = None
    resampler: Resampler | None = None
    prefit_steps: frozenset[int] = frozenset()  # positions in the model's chain of steps
    ignores: frozenset[Dependence] = frozenset()
    dropped_rows: frozenset[int] = frozenset()
    scrambled: tuple[str, ...] = ()  # columns shuffled across rows, which removes them from a model of any shape
    refilled: tuple[tuple[str, tuple[float, ...]], ...] = ()  # columns whose listed values give way to their median
    most_training_rows: int | None = None
    seed_offset: int = 0


RECIPE = Experiment()
