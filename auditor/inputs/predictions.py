"""The one shape that predictions take, whether a model or a file gave them."""

from dataclasses import dataclass

from auditor.stats.types import Array


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a model says of some rows, coded as the outcome's `truth` is. For a quantity, `labels` holds it."""

    labels: Array
    scores: Array
    probabilities: Array | None

    def has(self, needs: str) -> bool:
        return needs != "probabilities" or self.probabilities is not None

    def of_kind(self, needs: str) -> Array:
        values: Array | None = self.labels if needs == "values" else getattr(self, needs)
        if values is None:
            raise ValueError("the model gives no probabilities")
        return values

    def at(self, rows: Array) -> "Predictions":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return Predictions(self.labels[rows], self.scores[rows], probabilities)

    def from_other_side(self) -> "Predictions":
        return Predictions(~self.labels, -self.scores, None if self.probabilities is None else 1 - self.probabilities)
