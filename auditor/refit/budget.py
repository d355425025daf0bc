"""The count of an audit's fits, which bounds them and says how long they are likely to take."""

from collections.abc import Callable
from dataclasses import dataclass, field

from auditor.errors import OutOfFitsError


@dataclass
class FitBudget:
    """One is shared by every cache of an audit. A search counts as one fit, however many settings it tries."""

    most: int | None = None
    on_first_fit: Callable[[float], None] | None = None  # called with its seconds
    spent: int = 0
    cut_checks: set[str] = field(default_factory=set)  # whose groundwork did not fit in the budget

    def spend(self, fits: int) -> None:
        """Raises OutOfFitsError, and spends nothing, unless all of them are allowed."""
        if self.most is not None and self.spent + fits > self.most:
            raise OutOfFitsError(self.most)
        self.spent += fits

    def note_time(self, seconds: float) -> None:
        if (tell := self.on_first_fit) is not None:
            self.on_first_fit = None
            tell(seconds)
