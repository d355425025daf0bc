"""The one shape that predictions take, whether a model or a file gave them."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from auditor.stats.types import Array


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a model says of some rows, coded as the outcome's `truth` is. For a quantity, `labels` holds it."""

    labels: Array
    scores: Array
    probabilities: Array | None
    own_labels: Array | None = None  # the model's own calls, where a stated threshold has taken their place

    def has(self, needs: str) -> bool:
        return needs != "probabilities" or self.probabilities is not None

    def of_kind(self, needs: str) -> Array:
        values: Array | None = self.labels if needs == "values" else getattr(self, needs)
        if values is None:
            raise ValueError("the model gives no probabilities")
        return values

    def at(self, rows: Array) -> "Predictions":
        if self.probabilities is not None:
            probabilities = self.probabilities[rows]
        else:
            probabilities = None
        if self.own_labels is not None:
            own_labels = self.own_labels[rows]
        else:
            own_labels = None
        return Predictions(self.labels[rows], self.scores[rows], probabilities, own_labels)

    def called_at(self, threshold: float) -> "Predictions":
        """Return the predictions with the event called at or above this risk, or this score if there are no risks."""
        if self.probabilities is None:
            values = self.scores
        else:
            values = self.probabilities
        return Predictions(values >= threshold, self.scores, self.probabilities, self.as_own_calls().labels)

    def as_own_calls(self) -> "Predictions":
        if self.own_labels is None:
            return self
        return Predictions(self.own_labels, self.scores, self.probabilities)

    def from_other_side(self) -> "Predictions":
        return Predictions(~self.labels, -self.scores, None if self.probabilities is None else 1 - self.probabilities)


def joined(parts: list[Predictions], *, are_alike: bool = True) -> Predictions:
    """Return the parts end to end. The scores of unlike models share no scale, so their ranks are joined."""
    risks = [each.probabilities for each in parts if each.probabilities is not None]
    scores = [each.scores for each in parts]
    kinds = {each.probabilities is not None and np.array_equal(each.scores, each.probabilities) for each in parts}
    if len(kinds) > 1 or not are_alike:
        scores = [(rankdata(each, axis=0) - 0.5) / len(each) for each in scores]
    labels = np.concatenate([each.labels for each in parts])
    return Predictions(labels, np.concatenate(scores), np.concatenate(risks) if len(risks) == len(parts) else None)
