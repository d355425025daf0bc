"""The flaws that can be run both ways, and what each one costs."""

from dataclasses import replace
from typing import Literal

import numpy as np

from auditor.evidence.as_saved import as_saved, is_refit_faithful
from auditor.evidence.balance import rebalancing
from auditor.evidence.detection import Found, evidence_of
from auditor.evidence.duplicate_inflation import copies_that_matter
from auditor.evidence.duplicates import added_rows, oversampled_rows
from auditor.evidence.filled_gaps import FilledColumn, filled_by_class
from auditor.evidence.inflation import Price, priced_runs
from auditor.evidence.lab import Lab, shared
from auditor.evidence.outside_selection import chosen_on_scored_rows, outside_choice, used_the_outcome
from auditor.evidence.own_sampler import own_sampler
from auditor.evidence.plausibility import plausibility, protocol_draws
from auditor.evidence.provenance import provenance
from auditor.evidence.proxies import proxies
from auditor.evidence.resampler import Resampler
from auditor.evidence.source import script_leaks
from auditor.evidence.thinning import thinned_test_rows
from auditor.evidence.tuners import candidates_of, tuners_of
from auditor.evidence.variant import Variant
from auditor.inputs.structure import Tie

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


@shared
def whole_recipe(lab: Lab) -> Variant:
    """The recipe, with any choice of columns or rebalancing that was done before the model saw the rows."""
    choice, balance = outside_choice(lab), evidence_of(rebalancing(lab))
    is_chosen = used_the_outcome(lab) or isinstance(chosen_on_scored_rows(lab), Found) or script_leaks(lab, "selection")
    return Variant(
        reselection=choice.reselection if choice and is_chosen else None,
        resampler=balance.resampler if balance else None,
    )


@shared
def honest_variant(lab: Lab) -> Variant:
    """The whole recipe, less what the table itself gives away. Leaving out a check leaves out its repair."""
    case, variant = lab.case, _without_filled_gaps(whole_recipe(lab), gaps_that_matter(lab))
    variant = replace(variant, scrambled=variant.scrambled + _proxy_columns(lab))
    if case.is_enabled("resampling"):
        if added := evidence_of(oversampled_rows(lab)):
            counts = np.bincount(case.outcome.truth.astype(int))
            ratio = round(counts[np.unique(case.outcome.truth[added.redundant]).astype(int)].min() / counts.max(), 2)
            kind: Literal["copies", "interpolation"] = "copies" if added.kind == "exact" else "interpolation"
            variant = replace(variant, resampler=Resampler(kind, float(ratio), own=own_sampler(lab)))
        variant = replace(variant, dropped_rows=_resampled_rows(lab))
    if copies := copies_that_matter(lab):
        variant = replace(variant, dropped_rows=variant.dropped_rows | frozenset(copies.redundant.tolist()))
    return variant


def _resampled_rows(lab: Lab) -> frozenset[int]:
    """Return the rows that a sampler added, or else test rows that were thinned."""
    if added := added_rows(lab):
        return added
    if lab.case.split is not None and isinstance(thinned_test_rows(lab), Found):
        return frozenset(lab.case.split.test.tolist())
    return frozenset()


def _proxy_columns(lab: Lab) -> tuple[str, ...]:
    # Only a person can say that such a column is legitimate, and a waiver says so.
    if not lab.case.is_enabled("target-proxy") or lab.policy.waiver_for("target-proxy"):
        return ()
    return tuple(proxy.column for proxy in evidence_of(proxies(lab)) or ())


def removed_columns(lab: Lab) -> tuple[str, ...]:
    """Return the columns that the honest estimate leaves out, or whose filled gaps it fills again."""
    return (*_proxy_columns(lab), *(each.name for each in gaps_that_matter(lab)))


def _without_filled_gaps(variant: Variant, columns: list[FilledColumn]) -> Variant:
    """One value for every class's gaps hides the class. Where only some classes have gaps, no value would."""
    refilled = tuple(
        (each.name, tuple(spike.value for spike in each.spikes)) for each in columns if each.is_in_every_class
    )
    left_out = tuple(each.name for each in columns if not each.is_in_every_class)
    return replace(variant, refilled=refilled, scrambled=variant.scrambled + left_out)


@shared
def filled_gaps_price(lab: Lab) -> Price | None:
    columns = evidence_of(filled_by_class(lab))
    if columns is None:
        return None
    return _price_between(lab, whole_recipe(lab), _without_filled_gaps(whole_recipe(lab), columns))


def gaps_that_matter(lab: Lab) -> list[FilledColumn]:
    if not lab.case.is_enabled("preprocessing") or (columns := evidence_of(filled_by_class(lab))) is None:
        return []
    cost = filled_gaps_price(lab)
    return columns if cost is None or cost.is_clear or any(each.is_shown for each in columns) else []


def with_flaw(lab: Lab, variant: Variant, check: str) -> Variant:
    if check == "tuning":
        if not tuners_of(lab.case.model.estimator):
            return variant
        return replace(variant, tuning="each" if candidates_of(lab.case.model.estimator) else "winner")
    if check == "target-proxy":
        found = {proxy.column for proxy in evidence_of(proxies(lab)) or ()}
        return replace(variant, scrambled=tuple(name for name in variant.scrambled if name not in found))
    if check in _TIES:
        return replace(variant, ignores=variant.ignores | {_TIES[check]})
    if check == "overlap":
        return replace(variant, dropped_rows=variant.dropped_rows & _resampled_rows(lab))
    if check == "resampling":
        if isinstance(oversampled_rows(lab), Found):
            return replace(variant, dropped_rows=variant.dropped_rows - _resampled_rows(lab), resampler=None)
        if variant.resampler is None or variant.resampler.kind == "weights":
            return variant
        return replace(variant, resampler=replace(variant.resampler, before_split=True))
    if check == "preprocessing":
        filled = {each.name for each in gaps_that_matter(lab)}
        variant = replace(
            variant, refilled=(), scrambled=tuple(name for name in variant.scrambled if name not in filled)
        )
    steps = provenance(lab).transformers
    leaked = [step.position for step in steps if step.origin == "all" and step.selects == (check == "selection")]
    # A step's input must stay as it was saved, so the steps before it keep their fit too.
    prefit = variant.prefit_steps | {step.position for step in steps if step.position <= max(leaked, default=-1)}
    return replace(variant, prefit_steps=prefit, reselection=None if check == "selection" else variant.reselection)


def price(lab: Lab, check: str, repaired: Variant | None = None) -> Price | None:
    """Return the flaw's cost, or None if the author's fit cannot be repeated, or the flaw cannot be put back."""
    if not is_refit_faithful(lab):
        return None
    repaired = repaired or honest_variant(lab)
    # Respecting groups or time changes the folds themselves, so those two scores cannot be paired.
    return _price_between(lab, with_flaw(lab, repaired, check), repaired, is_paired=check not in _TIES)


def _price_between(lab: Lab, flawed: Variant, repaired: Variant, *, is_paired: bool = True) -> Price | None:
    if flawed == repaired or not is_refit_faithful(lab):
        return None
    return priced_runs(lab, lab.run(flawed), lab.run(repaired), is_paired=is_paired)


def explains_claim(lab: Lab, check: str, repaired: Variant | None = None) -> Literal["fail", "warn"] | None:
    """Say how surely the claim is beyond the repaired recipe, if it is also about what the flawed one gives."""
    repaired = repaired or replace(as_saved(lab), ignores=lab.case.structure.suspected, prefit_steps=frozenset())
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
    balance = evidence_of(rebalancing(lab))
    if balance is None or isinstance(oversampled_rows(lab), Found):
        return None
    for resampler in balance.candidates:
        if status := explains_claim(lab, "resampling", replace(as_saved(lab), resampler=resampler)):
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
