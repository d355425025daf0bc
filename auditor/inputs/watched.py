"""What watching a script run establishes about the score that it gives."""

from dataclasses import dataclass

from auditor.detection import Detection, NotAssessed
from auditor.inputs.traced_leak import TracedLeak
from auditor.record import Location, Table
from auditor.stats.types import Array
from auditor.tasks.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Figure:
    """Predictions from the runs that keep none of the script's leaks: for each repeat, each fold's rows and theirs."""

    repeats: list[list[tuple[Array, Predictions]]]
    lead: str
    method: str
    is_cross_validated: bool = False
    class_weights: Array | None = None  # these restore the balance of a table that was thinned


@dataclass(frozen=True)
class Oversampling:
    makes_up_rows: bool  # or else it copies them
    ratio: float  # of the smallest class to the largest, afterwards


@dataclass(frozen=True, eq=False, kw_only=True)
class Watched:
    score: float  # as the script gave it
    unswapped: float | None  # if it gave the metric its arguments the wrong way round, the score the right way round
    is_elsewhere: bool  # there are signs that it was written for other libraries than it ran on
    is_claim_stated: bool  # by the user, and not only found among the file's outputs
    location: Location
    model: str
    other_seeds: tuple[float, ...]  # its scores with other seeds, if the claim called for them and they differ
    stale_outputs: tuple[str, ...]  # a sentence for each stored score that the run did not give
    scores: Table
    blinding: Detection[TracedLeak]
    blinded_rows: int
    leaks: tuple[TracedLeak, ...]
    figure: Figure | None
    # Whether cross-validating the captured model, without `tainted` columns, is free of every one of the leaks.
    refit_undoes_leaks: bool
    tainted: tuple[str, ...]
    made_columns: frozenset[str]  # the script computed them, and blinding has shown that it did so honestly
    takes_columns_as_read: bool  # so the model can score another file's rows
    oversampling: Oversampling | None
    is_plain_fit: bool  # `fit` was given the table and the outcome, and nothing else
    why_no_model: str
    story: tuple[str, ...]
    versions: dict[str, str]  # in the script's process

    @property
    def outcome_leaks(self) -> list[TracedLeak]:
        return [leak for leak in self.leaks if leak.uses_outcome]

    @property
    def is_conclusive(self) -> bool:
        """Whether the runs showed a leak or ruled one out, so that a reading of the script has nothing to add."""
        return bool(self.outcome_leaks) or not isinstance(self.blinding, NotAssessed)
