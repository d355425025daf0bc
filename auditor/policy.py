"""The reviewer's thresholds and waivers. No check holds one of its own."""

import os
from pathlib import PurePath
from typing import Annotated, Literal

from msgspec import Meta, Struct

from auditor.record import Waiver

Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(gt=0, lt=1)]


class Policy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """Each field is described in docs/policy.md."""

    required: tuple[str, ...] = ("reproduction", "event-budget", "interval", "test-size", "tuning", "selection")
    blocking: tuple[Literal["fail", "warn", "note"], ...] = ("fail", "warn")
    escalate: dict[str, Literal["warn", "fail"]] = {}
    minimum_score: dict[str, float] = {}
    require_script: bool = False
    waivers: tuple[Waiver, ...] = ()
    confidence: Annotated[float, Meta(ge=0.5, lt=1)] = 0.95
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

    @property
    def demanded(self) -> tuple[str, ...]:
        """The checks that exist only to meet a demand of the policy."""
        demands = {"minimum-score": self.minimum_score, "script": self.require_script}
        return tuple(check for check, demand in demands.items() if demand)

    def waiver_for(self, check: str, model: str, *, expired: bool = False) -> Waiver | None:
        own = (each for each in self.waivers if each.check == check and each.has_expired == expired)
        path = PurePath(os.path.abspath(model))  # noqa: PTH100
        return next((each for each in own if path.match(each.model or "*")), None)

    def scaled(self, amount: float, score: float, *, relative: bool) -> float:
        """Return a threshold in the score's units. An error has no fixed scale, so its thresholds follow its size."""
        return amount * abs(score) * self.error_margin / self.margin if relative else amount
