"""Whether the model was trained on classes that had been rebalanced outside it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from auditor.evidence.lab import Lab, shared_by_claims
from auditor.evidence.resampler import Resampler
from auditor.evidence.row_counts import rows_seen
from auditor.inputs.anatomy import chain, is_sampler, parts

# A random split moves the share of the rarer class by less than this.
_LEAST_SHIFT = 0.07
_WEIGHTING = ("class_weight", "priors", "class_prior", "is_unbalance", "auto_class_weights", "class_weights", "sampler")


@dataclass(frozen=True)
class Rebalancing:
    resampler: Resampler
    table_share: float
    rows: int | None  # that the model remembers


@shared_by_claims
def rebalancing(lab: Lab) -> Rebalancing | None:
    case, model = lab.case, lab.case.model.estimator
    truth = case.outcome.truth
    if (
        truth.dtype.kind != "b"
        or not case.model.can_refit
        or case.outcome.weights is not None
        or any(map(balances_itself, parts(model)))
    ):
        return None
    event_is_rare, last = truth.mean() < 0.5, chain(model)[-1]
    table_share, rows = case.outcome.rarer_count() / case.rows, rows_seen(last)
    second_class_share = _remembered_share(last)
    if second_class_share is not None:
        is_second = np.asarray(last.classes_).tolist()[1] == case.outcome.positive
        share = second_class_share if is_second == event_is_rare else 1 - second_class_share
    elif rows is not None and rows > case.rows:
        share = 1 - (1 - table_share) * case.training_rows / rows
    else:
        share = _share_implied_by_probabilities(lab, event_is_rare) or table_share
    if not table_share + _LEAST_SHIFT < share < 0.5 + _LEAST_SHIFT:
        return None
    is_thinned = rows is not None and rows < 0.9 * case.training_rows
    return Rebalancing(Resampler("thinning" if is_thinned else "copies", min(0.5, round(share, 2))), table_share, rows)


def balances_itself(part: Any) -> bool:
    if is_sampler(part) or type(part).__module__.startswith("imblearn.ensemble"):
        return True
    settings = part.get_params(deep=False)
    is_weighted = any(value is not None and value is not False for value in map(settings.get, _WEIGHTING))
    return is_weighted or settings.get("scale_pos_weight") not in (None, 1)


def _remembered_share(last: Any) -> float | None:
    """Return the share of the model's second class among the rows that it was trained on."""
    trees = [last] if "tree_" in vars(last) else last.estimators_ if "_n_samples_bootstrap" in vars(last) else []
    if trees:
        return float(np.mean([tree.tree_.value[0, 0, 1] / tree.tree_.value[0, 0].sum() for tree in trees]))
    for holder, name in ((last, "class_count_"), (last, "priors_"), (vars(last).get("init_"), "class_prior_")):
        if (counts := getattr(holder, name, None)) is not None:
            return float(counts[1] / np.sum(counts))
    if "_fit_X" in vars(last):
        return float(np.mean(last._y))
    if "_baseline_prediction" in vars(last):
        return float(expit(np.ravel(last._baseline_prediction)[0]))
    return None


def _share_implied_by_probabilities(lab: Lab, event_is_rare: bool) -> float | None:
    """A logistic model predicts, on average over its training rows, the share that it saw."""
    last, probabilities = chain(lab.case.model.estimator)[-1], lab.saved_predictions.probabilities
    if probabilities is None or "Logistic" not in type(last).__name__:
        return None
    if getattr(last, "fit_intercept", True) is False or getattr(last, "solver", "") == "liblinear":
        return None  # with no free intercept, a penalty pulls every prediction towards one half
    is_rare = lab.case.outcome.truth == event_is_rare
    risk = probabilities if event_is_rare else 1 - probabilities
    false_share, missed_share = risk[~is_rare].mean(), 1 - risk[is_rare].mean()
    return float(false_share / (false_share + missed_share)) if false_share + missed_share > 0.1 else None
