"""The reviewer's thresholds. No check holds one of its own."""

from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(gt=0, lt=1)]


class Policy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """Each field is described in docs/options.md."""

    required: tuple[str, ...] = ("reproduction", "event-budget", "interval", "test-size", "tuning", "selection")
    level: Share = 0.95
    margin: Share = 0.05
    error_margin: Share = 0.10
    events_per_predictor: Positive = 10
    strict_events_per_predictor: Positive = 20
    warn_sd: Positive = 2.5
    fail_sd: Positive = 3.5
    material_gap: Positive = 0.02
    material_inflation: Positive = 0.01
    rare_chance: Share = 0.01
    unusual_chance: Share = 0.05
    proxy_auc: Share = 0.98
    proxy_auc_few_levels: Share = 0.94
    material_copies: Share = 0.10
    least_test_rows: Positive = 100
    least_test_events: Positive = 20
    least_fold_events: Positive = 2

    def scaled(self, amount: float, score: float, *, relative: bool) -> float:
        """Return a threshold in the score's units. An error has no fixed scale, so its thresholds follow its size."""
        return amount * abs(score) * self.error_margin / self.margin if relative else amount
