"""What copied rows add to the score."""

from dataclasses import replace

import numpy as np

from auditor.evidence.as_saved import as_saved, is_refit_faithful
from auditor.evidence.detection import evidence_of
from auditor.evidence.duplicates import Duplicates, copied_rows
from auditor.evidence.inflation import Price, priced, priced_runs
from auditor.evidence.lab import Lab, shared
from auditor.evidence.replay import replay
from auditor.stats import bootstrap
from auditor.stats.proportion import z_for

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
    if not case.is_enabled("overlap") or (found := evidence_of(copied_rows(lab))) is None:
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
