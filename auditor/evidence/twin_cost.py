"""What copied rows add to the score."""

import numpy as np

from auditor.evidence.flaws import Price, check_for_twins, honest_variant, price, priced, without_twins
from auditor.evidence.lab import Lab, shared
from auditor.evidence.replay import replay
from auditor.evidence.twins import twins
from auditor.stats import bootstrap
from auditor.stats.proportion import z_for


@shared
def twins_price(lab: Lab) -> Price | None:
    """Return what copies add to the score, or None if too few other test rows are left to tell."""
    case, found, check = lab.case, twins(lab), check_for_twins(lab)
    if found is None or check is None or (case.split is None and not case.model.can_refit):
        return None
    if case.split is None:
        return price(lab, check, without_twins(lab, honest_variant(lab)))
    run, metric = replay(lab).run, case.metric
    clean = run.without(found.redundant)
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


def twins_matter(lab: Lab) -> bool:
    found, cost = twins(lab), twins_price(lab)
    return found is not None and (found.share >= lab.policy.material_copies or (cost is not None and cost.is_clear))
