"""Columns that were chosen with the scored rows in view."""

from dataclasses import replace

from auditor.evidence.lab import Lab
from auditor.evidence.outside_selection import outside_choice, saw_scored_rows
from auditor.evidence.replay import replay
from auditor.evidence.script.facts import TracedLeak
from auditor.evidence.terms import predictors
from auditor.evidence.variant import Variant
from auditor.leakage.base import Advice, Leak
from auditor.reconstruction.whole_recipe import is_part_of_the_model, with_saved_fits


class Selection(Leak):
    """The detector is `chosen_on_scored_rows`, which rebuilding the author's recipe needs too."""

    check = "selection"
    advice = Advice(
        flawed="with the columns chosen on all rows",
        repaired="with them chosen inside each fold",
        remedy="Choose the columns inside each fold, by putting the selector in the pipeline, and report that score.",
    )
    step = "Columns chosen inside the folds"
    obstacle = ("the table lacks the columns that lost the choice", "the table with every candidate column")

    def reintroduce(self, lab: Lab, variant: Variant) -> Variant:
        return replace(with_saved_fits(lab, variant, of_selectors=True), reselection=None)

    def nested_step(self, lab: Lab, variant: Variant) -> str | None:
        return "the columns chosen" if variant.reselection or predictors(lab).selectors else None

    def spoils_test_rows(self, lab: Lab) -> bool:
        again = replay(lab)
        if any(step.selects for step in again.leaked_steps):
            return True
        return saw_scored_rows(lab) and not again.columns_chosen_again

    def undoes(self, lab: Lab, traced: TracedLeak) -> bool:
        return is_part_of_the_model(lab.case, traced) or outside_choice(lab) is not None


SELECTION = Selection()
