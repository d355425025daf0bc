"""The three answers that a leak detector can give."""

from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

Evidence = TypeVar("Evidence")


@dataclass(frozen=True)
class Found(Generic[Evidence]):
    evidence: Evidence


@dataclass(frozen=True)
class Clear:
    """Everything that could show the leak was examined, and none of it does."""


@dataclass(frozen=True)
class NotAssessed:
    """The detector could not look at all of it. `reason` is a sentence for the report."""

    reason: str


Detection: TypeAlias = Found[Evidence] | Clear | NotAssessed


def evidence_of(detection: Detection[Evidence]) -> Evidence | None:
    """Return what was found, or None. It is for repairs: None never means that the claim is clear."""
    if isinstance(detection, Found):
        return detection.evidence
    return None
