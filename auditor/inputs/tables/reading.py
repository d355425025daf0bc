"""What is known of a table's file before it is read."""

from collections.abc import Callable
from dataclasses import dataclass

# For a column's name, the texts that must be read as they stand; or None to leave the column to pandas.
TextColumns = Callable[[str], frozenset[str] | None]


def no_text_columns(column: str) -> None:
    return None


@dataclass(frozen=True)
class Reading:
    target: str | None
    encoding: str
    sheet: str | None
    texts: TextColumns
