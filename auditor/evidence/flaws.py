"""The flaws that can be run both ways, and what each one costs."""

from dataclasses import dataclass, replace
from math import hypot
from typing import Literal

from auditor.evidence.balance import rebalancing
from auditor.evidence.comparison import fold_reach
from auditor.evidence.lab import Lab, shared
from auditor.evidence.outside_selection import outside_choice, used_the_outcome
from auditor.evidence.plausibility import plausibility, protocol_draws
from auditor.evidence.provenance import provenance
from auditor.evidence.proxies import proxies
from auditor.evidence.source import script_leaks
from auditor.evidence.tuners import candidates_of
from auditor.evidence.twins import twins
from auditor.evidence.variant import Variant
from auditor.inputs.anatomy import chain, frozen_steps
from auditor.inputs.design import CrossValidation
from auditor.inputs.structure import Tie
from auditor.stats.types import Array

# In the order in which a recipe meets them, with the words for each repair.
REPAIRS = {
    "target-proxy": "Telltale column left out",
    "overlap": "Copied rows left out",
    "groups": "Groups kept apart",
    "time-order": "Tested on later rows only",
    "resampling": "Resampled inside the folds",
    "preprocessing": "Transforms fitted inside the folds",
    "selection": "Columns chosen inside the folds",
    "tuning": "Settings tuned inside the folds",
}
_TIES: dict[str, Tie] = {"groups": "groups", "time-order": "time-order"}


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


@shared
def whole_recipe(lab: Lab) -> Variant:
    """The recipe, with any choice of columns or rebalancing that was done before the model saw the rows."""
    choice, balance = outside_choice(lab), rebalancing(lab)
    is_chosen = used_the_outcome(lab) or script_leaks(lab, "selection")
    return Variant(
        reselection=choice.reselection if choice and is_chosen else None,
        resampler=balance.resampler if balance else None,
    )


@shared
def honest_variant(lab: Lab) -> Variant:
    """The whole recipe, less what the table itself gives away. Leaving out a check leaves out its repair."""
    variant = whole_recipe(lab)
    # Only a person can say that a telltale column is legitimate, and a waiver says so.
    if lab.case.is_enabled("target-proxy") and not lab.policy.waiver_for("target-proxy", lab.case.model.name):
        variant = without_proxies(lab, variant)
    if lab.case.split is None and (check := check_for_twins(lab)) and lab.case.is_enabled(check):
        repaired, found = without_twins(lab, variant), twins(lab)
        if found and (found.share >= lab.policy.material_copies or price(lab, check, repaired).is_clear):
            return repaired
    return variant


def check_for_twins(lab: Lab) -> str | None:
    if not (lab.case.is_enabled("overlap") or lab.case.is_enabled("resampling")) or (found := twins(lab)) is None:
        return None
    return "resampling" if found.only_rarer_class else "overlap"


def without_proxies(lab: Lab, variant: Variant) -> Variant:
    return replace(variant, scrambled=tuple(proxy.column for proxy in proxies(lab).found))


def without_twins(lab: Lab, variant: Variant) -> Variant:
    found = twins(lab)
    return replace(variant, dropped_rows=frozenset(found.redundant.tolist() if found else ()))


@shared
def as_saved(lab: Lab) -> Variant:
    """What the author's own protocol does with the saved model: columns stay fixed, and frozen transformers fitted."""
    case, balance = lab.case, rebalancing(lab)
    frozen, design = frozen_steps(case.model.estimator), case.design
    steps = enumerate(chain(case.model.estimator)[:-1])
    ignores: frozenset[Tie] = frozenset()
    if isinstance(design, CrossValidation) and design.is_stated:
        ignores = case.structure.ties - {
            "groups" if design.scheme == "group" else "time-order" if design.scheme == "time" else ""
        }
    return Variant(
        prefit_steps=frozenset(at for at, step in steps if any(step is each for each in frozen)),
        resampler=balance.resampler if balance else None,
        ignores=ignores,
    )


def with_flaw(lab: Lab, variant: Variant, check: str) -> Variant:
    if check == "tuning":
        return replace(variant, tuning="each" if candidates_of(lab.case.model.estimator) else "winner")
    if check == "target-proxy":
        return replace(variant, scrambled=())
    if check in _TIES:
        return replace(variant, ignores=variant.ignores | {_TIES[check]})
    if check == check_for_twins(lab):
        return replace(variant, dropped_rows=frozenset())
    if check == "resampling":
        return replace(variant, resampler=variant.resampler and replace(variant.resampler, before_split=True))
    steps = provenance(lab).transformers
    leaked = [step.position for step in steps if step.origin == "all" and step.selects == (check == "selection")]
    # A step's input must stay as it was saved, so the steps before it keep their fit too.
    prefit = variant.prefit_steps | {step.position for step in steps if step.position <= max(leaked, default=-1)}
    return replace(variant, prefit_steps=prefit, reselection=None if check == "selection" else variant.reselection)


def price(lab: Lab, check: str, repaired: Variant | None = None) -> Price:
    repaired = repaired or honest_variant(lab)
    metric, runs = lab.case.metric, [lab.run(with_flaw(lab, repaired, check)), lab.run(repaired)]
    by_fold = [run.fold_scores(metric).ravel() for run in runs]

    def reach_of(scores: Array) -> float:
        return fold_reach(scores, len(runs[1].repeats[0]), lab.policy.confidence)

    # Respecting groups or time changes the folds themselves, so those two scores cannot be paired.
    is_paired = check not in _TIES and len(by_fold[0]) == len(by_fold[1])
    reach = reach_of(by_fold[0] - by_fold[1]) if is_paired else hypot(*map(reach_of, by_fold))
    return priced(lab, runs[0].score(metric), runs[1].score(metric), reach)


def explains_claim(lab: Lab, check: str, repaired: Variant | None = None) -> Literal["fail", "warn"] | None:
    """Say how surely the claim is beyond the repaired recipe, if it is also about what the flawed one gives."""
    repaired = repaired or replace(as_saved(lab), ignores=frozenset(), prefit_steps=frozenset())
    flawed, claim = with_flaw(lab, repaired, check), lab.case.claim
    if flawed == repaired or (honest := plausibility(lab, repaired)).judgement == "plausible":
        return None
    with_it = plausibility(lab, flawed)
    if with_it.judgement != "plausible":
        return None
    # A flaw that would give far more than was claimed is not what the author did.
    is_nearer = abs(claim.value - with_it.expected) < abs(claim.value - honest.expected)
    if not is_nearer and abs(protocol_draws(lab, flawed).z(claim.value)) > lab.policy.warn_sd:
        return None
    return "fail" if honest.judgement == "implausible" else "warn"


@shared
def resampled_before_split(lab: Lab) -> tuple[Literal["fail", "warn"], Variant] | None:
    """Return how surely the claim needs the classes to have been rebalanced first, and the repaired recipe."""
    if (balance := rebalancing(lab)) is None or check_for_twins(lab) == "resampling":
        return None
    kinds = [
        balance.resampler,
        *([replace(balance.resampler, kind="interpolation")] if balance.resampler.kind == "copies" else []),
    ]
    for resampler in kinds:
        repaired = replace(as_saved(lab), resampler=resampler)
        if status := explains_claim(lab, "resampling", repaired):
            return status, replace(honest_variant(lab), resampler=resampler)
    return None


def staircase(lab: Lab, checks: set[str]) -> list[tuple[str, float]]:
    """Return the score with all these flaws in place, then after each repair in turn."""
    variant, steps = honest_variant(lab), []
    for check in reversed([name for name in REPAIRS if name in checks]):
        if (flawed := with_flaw(lab, variant, check)) != variant:
            steps.append((REPAIRS[check], lab.score(variant)))
            variant = flawed
    if steps:
        steps.append((f"Re-run with the flaw{'s' if len(steps) > 1 else ''} left in", lab.score(variant)))
    return steps[::-1]
