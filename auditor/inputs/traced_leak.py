"""A leak that was traced to a line of the script, by reading it or by watching it run."""

from dataclasses import dataclass
from typing import Literal

from auditor.record import Location

LeakKind = Literal["selection", "preprocessing", "resampling", "tuning", "reproduction"]
# How the scored rows had their effect: they were fitted on; one class was thinned; rows were dropped for being
# predicted badly; or the best of several splits was kept.
Way = Literal["fit", "thinning", "dropping misfits", "best split"]


@dataclass(frozen=True)
class TracedLeak:
    """Something that learned from rows which are later scored."""

    check: LeakKind
    summary: str
    locations: tuple[Location, ...]  # where it learned, then where the rows were scored
    remedy: str
    snippet: str
    uses_outcome: bool
    step: str = ""  # the class or function that learned, where the script names one
    way: Way = "fit"
    models: frozenset[str] = frozenset()  # the classes whose scores it reaches; empty if that is not known
