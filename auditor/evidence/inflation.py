"""A score with and without a flaw."""

from dataclasses import dataclass
from math import hypot

from auditor.evidence.as_saved import is_refit_faithful
from auditor.evidence.comparison import fold_reach
from auditor.evidence.lab import Lab
from auditor.evidence.run import Run
from auditor.evidence.variant import Variant
from auditor.stats.types import Array


@dataclass(frozen=True)
class Price:
    """A score with and without a flaw. Inflation is positive where the flaw flatters."""

    flawed: float
    repaired: float
    inflation: float
    reach: float
    is_material: bool

    @property
    def is_clear(self) -> bool:
        """Say whether it is material, and also more than the noise of measuring it."""
        return self.is_material and self.inflation > self.reach / 2

    def figures(self) -> dict[str, float]:
        return {
            "inflation": self.inflation,
            "inflation_low": self.inflation - self.reach,
            "inflation_high": self.inflation + self.reach,
            "flawed_score": self.flawed,
            "repaired_score": self.repaired,
        }


def priced(lab: Lab, flawed: float, repaired: float, reach: float) -> Price:
    metric, policy = lab.case.metric, lab.policy
    inflation = metric.sign * (flawed - repaired)
    least = policy.scaled(policy.material_inflation, repaired, relative=metric.is_relative)
    return Price(flawed, repaired, inflation, reach, inflation >= least)


def priced_runs(lab: Lab, flawed: Run, repaired: Run, *, is_paired: bool = True) -> Price:
    metric = lab.case.metric
    first, second = flawed.fold_scores(metric), repaired.fold_scores(metric)

    def reach_of(scores: Array) -> float:
        return fold_reach(scores, len(repaired.repeats[0]), lab.policy.confidence)

    reach = (
        reach_of(first - second)
        if is_paired and len(first) == len(second)
        else hypot(reach_of(first), reach_of(second))
    )
    return priced(lab, flawed.score(metric), repaired.score(metric), reach)


def price_between(lab: Lab, flawed: Variant, repaired: Variant, *, is_paired: bool = True) -> Price | None:
    if flawed == repaired or not is_refit_faithful(lab):
        return None
    return priced_runs(lab, lab.run(flawed), lab.run(repaired), is_paired=is_paired)
