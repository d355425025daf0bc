"""The experiment with every leak repaired, and the inflation that each one causes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from auditor.evidence.as_saved import as_saved, is_refit_faithful
from auditor.evidence.balance import rebalancing
from auditor.evidence.inflation import Price, price_between
from auditor.evidence.lab import Lab, shared
from auditor.evidence.plausibility import plausibility, protocol_draws
from auditor.evidence.variant import Variant
from auditor.leakage.base import Leak
from auditor.leakage.catalogue import LEAKS
from auditor.leakage.dependence import DependentRows
from auditor.leakage.preprocessing import gaps_that_matter
from auditor.leakage.resampling import RESAMPLING, oversampled_rows
from auditor.leakage.target import TARGET_LEAKAGE
from auditor.reconstruction.detection import Found, evidence_of
from auditor.reconstruction.whole_recipe import whole_recipe


@shared
def honest_variant(lab: Lab) -> Variant:
    """Return the author's whole recipe, with every leak in scope repaired."""
    variant = whole_recipe(lab)
    for leak in LEAKS:
        variant = leak.repair(lab, variant)
    return variant


def removed_columns(lab: Lab) -> tuple[str, ...]:
    """Return the columns that the honest estimate leaves out, or whose filled gaps it fills again."""
    if lab.case.stored is not None:
        return ()
    return (*TARGET_LEAKAGE.columns(lab), *(each.name for each in gaps_that_matter(lab)))


def price(lab: Lab, leak: Leak, repaired: Variant | None = None) -> Price | None:
    """Return the flaw's cost, or None if the author's fit cannot be repeated, or the flaw cannot be put back."""
    if not is_refit_faithful(lab):
        return None
    repaired = repaired or honest_variant(lab)
    # Respecting groups or time changes the folds themselves, so those two scores cannot be paired.
    return price_between(lab, leak.reintroduce(lab, repaired), repaired, is_paired=not isinstance(leak, DependentRows))


def explains_claim(lab: Lab, leak: Leak, repaired: Variant | None = None) -> Literal["fail", "warn"] | None:
    """Return "fail" or "warn" if the claim is plausible with this leak and not without it; otherwise None."""
    repaired = repaired or replace(as_saved(lab), ignores=lab.case.structure.suspected, prefit_steps=frozenset())
    flawed, claim = leak.reintroduce(lab, repaired), lab.case.claim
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
    balance = evidence_of(rebalancing(lab))
    if balance is None or isinstance(oversampled_rows(lab), Found):
        return None
    for resampler in balance.candidates:
        if status := explains_claim(lab, RESAMPLING, replace(as_saved(lab), resampler=resampler)):
            return status, replace(honest_variant(lab), resampler=resampler)
    return None


def cumulative_repairs(lab: Lab, leaks: Sequence[Leak]) -> list[tuple[str, float]]:
    """Return the score with all these leaks in place, then after each repair in turn."""
    variant, steps = honest_variant(lab), []
    for leak in reversed(leaks):
        if (flawed := leak.reintroduce(lab, variant)) != variant:
            steps.append((leak.step, lab.score(variant)))
            variant = flawed
    if steps:
        flaws = "flaws" if len(steps) > 1 else "flaw"
        steps.append((f"Re-run with the {flaws} left in", lab.score(variant)))
    return steps[::-1]
