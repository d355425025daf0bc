"""The author's recipe, with the steps that were done outside the model."""

from dataclasses import replace

from auditor.estimators.introspection import parts
from auditor.evidence.balance import rebalancing
from auditor.evidence.lab import Lab, shared
from auditor.evidence.outside_selection import chosen_on_scored_rows, outside_choice, used_the_outcome
from auditor.evidence.provenance import provenance
from auditor.evidence.script.facts import TracedLeak
from auditor.evidence.source import script_leaks
from auditor.evidence.variant import Variant
from auditor.inputs.case import Case
from auditor.reconstruction.detection import Found, evidence_of


@shared
def whole_recipe(lab: Lab) -> Variant:
    """The recipe, with any choice of columns or rebalancing that was done before the model saw the rows."""
    choice, balance = outside_choice(lab), evidence_of(rebalancing(lab))
    is_chosen = used_the_outcome(lab) or isinstance(chosen_on_scored_rows(lab), Found) or script_leaks(lab, "selection")
    return Variant(
        reselection=choice.reselection if choice and is_chosen else None,
        resampler=balance.resampler if balance else None,
    )


def with_saved_fits(lab: Lab, variant: Variant, *, of_selectors: bool) -> Variant:
    """Return the experiment with the selectors, or the other transformers, that saw all rows kept as saved."""
    steps = provenance(lab).transformers
    leaked = [step.position for step in steps if step.origin == "all" and step.selects == of_selectors]
    # A step's input must stay as it was saved, so the steps before it keep their fit too.
    kept = {step.position for step in steps if step.position <= max(leaked, default=-1)}
    return replace(variant, prefit_steps=variant.prefit_steps | kept)


def is_part_of_the_model(case: Case, traced: TracedLeak) -> bool:
    """Return whether the step that leaked in the script is in the audited model, which every fold refits."""
    return traced.step in {type(part).__name__ for part in parts(case.model.estimator)}
