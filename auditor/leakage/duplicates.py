"""Rows that are on both sides of a split, and what they add to the score."""

from dataclasses import replace

import numpy as np

from auditor.evidence.as_saved import as_saved, is_refit_faithful
from auditor.evidence.inflation import Price, priced, priced_runs
from auditor.evidence.lab import Lab, shared, shared_by_claims
from auditor.evidence.replay import replay
from auditor.evidence.variant import Variant
from auditor.leakage.base import Advice, Leak
from auditor.leakage.resampling import added_rows, resampled_rows
from auditor.leakage.row_matching import (
    MIN_COPIES,
    Duplicates,
    compared_cells,
    copies_in_test_rows,
    exact_copies,
    near_copies,
    one_row_for_each_group,
    rows_with_a_match,
)
from auditor.reconstruction.detection import Clear, Detection, Found, NotAssessed, evidence_of
from auditor.stats import bootstrap, duplicates
from auditor.stats.proportion import z_for
from auditor.wording import counted

_FOLDS = 5


@shared
def copies_price(lab: Lab) -> Price | None:
    """Return what the copies add to the score, or None if that cannot be measured."""
    case, found = lab.case, evidence_of(copied_rows(lab))
    if found is None:
        return None
    if case.split is not None:
        return _on_test_rows(lab, found)
    if not is_refit_faithful(lab):
        return None
    variant = as_saved(lab)
    runs = lab.run(variant), lab.run(replace(variant, dropped_rows=frozenset(found.redundant.tolist())))
    return priced_runs(lab, *runs)


def _on_test_rows(lab: Lab, found: Duplicates) -> Price | None:
    case, run = lab.case, replay(lab).run
    metric, clean = case.metric, run.without(found.scored)
    if not case.outcome.is_scorable(clean.rows):
        return None
    sample, is_kept = run.sample(metric, case.options.seed), np.isin(run.rows, clean.rows)
    moved = bootstrap.deviations(
        lambda weights: sample.scores(metric.score, weights) - sample.scores(metric.score, weights * is_kept),
        len(is_kept),
        seed=sample.seed,
        is_slow=metric.is_slow,
    )
    return priced(lab, sample.value, clean.score(metric), z_for(lab.policy.confidence) * float(moved.std()))


@shared
def copies_that_matter(lab: Lab) -> Duplicates | None:
    """Return the copies if they flatter the score, or were put among the test rows in numbers."""
    case = lab.case
    if not DUPLICATES.is_in_scope(case) or (found := evidence_of(copied_rows(lab))) is None:
        return None
    cost = copies_price(lab)
    is_many = len(found.scored) >= lab.policy.material_copies * case.scored_rows
    if found.is_beyond_a_random_split:
        return found if is_many or (cost is not None and cost.is_clear) else None
    if cost is None:
        return found if is_many else None
    return found if cost.is_clear and _are_memorised(lab, found) else None


def _are_memorised(lab: Lab, found: Duplicates) -> bool:
    """Say whether the same rows score better with their copies in training than without.

    Leaving out duplicates also changes which rows are scored, and that alone is no leak.
    """
    if not is_refit_faithful(lab):
        return True
    variant, metric = as_saved(lab), lab.case.metric
    folds = None if lab.case.split is None else replace(lab.folds, count=min(_FOLDS, lab.folds.count), repeats=1)
    with_copies = lab.run(variant, folds).without(found.redundant)
    without = lab.run(replace(variant, dropped_rows=frozenset(found.redundant.tolist())), folds)
    return priced(lab, with_copies.score(metric), without.score(metric), 0).is_material


@shared_by_claims
def copied_rows(lab: Lab) -> Detection[Duplicates]:
    """Look for copies, exact or not, among the rows that no sampler added."""
    case, cells = lab.case, compared_cells(lab)
    if not cells.numbers.size and cells.categories.shape[1] == 1:
        return NotAssessed("The table has no columns but ids, so its rows cannot be compared.")
    identity = duplicates.identities(cells.codes())
    rows = one_row_for_each_group(case, identity)
    added = added_rows(lab)
    rows = np.setdiff1d(rows, list(added))
    found = copies_in_test_rows(case, cells, rows) or exact_copies(case, cells, rows) or near_copies(lab, added)
    if found is not None:
        return Found(found)
    if (repeats := len(rows_with_a_match(case, identity, rows))) >= MIN_COPIES:
        return NotAssessed(
            f"{counted(repeats, 'scored row')} equal others in every column, as coarse or floored values do by nature. "
            "Copies among them cannot be told apart."
        )
    return Clear()


@shared_by_claims
def duplicate_count(lab: Lab) -> int:
    return lab.case.rows - len(np.unique(duplicates.identities(compared_cells(lab).codes())))


class DuplicateRows(Leak):
    check = "overlap"
    advice = Advice(
        flawed="with the copies",
        repaired="without them",
        remedy="Remove the copied rows before splitting. If they are repeats of one "
        "subject, name that column with --group.",
        snippet="table = table.drop_duplicates(subset=columns_other_than_ids)\ntrain, test = train_test_split(table)",
    )
    step = "Copied rows left out"

    def repair(self, lab: Lab, variant: Variant) -> Variant:
        if (copies := copies_that_matter(lab)) is None:
            return variant
        return replace(variant, dropped_rows=variant.dropped_rows | frozenset(copies.redundant.tolist()))

    def reintroduce(self, lab: Lab, variant: Variant) -> Variant:
        return replace(variant, dropped_rows=variant.dropped_rows & resampled_rows(lab))

    def condition(self, lab: Lab, variant: Variant) -> str | None:
        return "the copied rows left out" if copies_that_matter(lab) else None


DUPLICATES = DuplicateRows()
