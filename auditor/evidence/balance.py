"""Whether the model was trained on classes that had been rebalanced outside it."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from auditor.errors import RefitError
from auditor.evidence.detection import Clear, Detection, Found, NotAssessed
from auditor.evidence.fidelity import SAME_FIT, distance_from_saved, gives_saved_values
from auditor.evidence.lab import Lab, shared_by_claims
from auditor.evidence.own_sampler import own_sampler
from auditor.evidence.resampler import Kind, Resampler
from auditor.evidence.row_counts import rows_seen
from auditor.evidence.variant import RECIPE, Variant
from auditor.inputs.anatomy import chain, is_sampler, parts

# A random split moves the share of the rarer class by less than this.
_LEAST_SHIFT = 0.07
_NEARER = 0.8
_WEIGHTING = ("class_weight", "priors", "class_prior", "is_unbalance", "auto_class_weights", "class_weights", "sampler")


@dataclass(frozen=True)
class Rebalancing:
    candidates: tuple[Resampler, ...]  # the ways that it may have been done, the likeliest first
    table_share: float  # of the rarest class
    rows: int | None  # that the model remembers

    @property
    def resampler(self) -> Resampler:
        return self.candidates[0]


@shared_by_claims
def rebalancing(lab: Lab) -> Detection[Rebalancing]:
    """Find whether the model was trained on other class shares than the table's, from its counts or its behaviour."""
    case, model = lab.case, lab.case.model.estimator
    if case.outcome.task == "regression":
        return Clear()
    if not case.model.can_refit or case.outcome.weights is not None or any(map(balances_itself, parts(model))):
        return NotAssessed("The model's own weights or sampler hide the balance that it was trained on.")
    table_share, rows = case.outcome.rarer_count() / case.rows, rows_seen(chain(model)[-1])
    even_share = 1 / len(case.outcome.classes)
    if table_share > even_share - _LEAST_SHIFT / 2:
        return NotAssessed("The table's classes are evenly balanced, as they would be after any rebalancing.")
    share = _trained_share(lab, table_share, rows) if case.outcome.task == "binary" else None
    is_remembered = share is not None and table_share + _LEAST_SHIFT < share < 0.5 + _LEAST_SHIFT
    if not is_remembered and gives_saved_values(lab, RECIPE):
        return Clear()
    ratio = min(1.0, round(share / (1 - share), 2)) if share is not None and is_remembered else 1.0
    candidates = _by_resemblance(lab, ratio, rows)
    if candidates and (is_remembered or _explains_the_model(lab, Variant(resampler=candidates[0]))):
        return Found(Rebalancing(candidates, table_share, rows))
    return NotAssessed("The model does not show the balance that it was trained on.")


def _explains_the_model(lab: Lab, variant: Variant) -> bool:
    """A sampler adds noise that could cover any difference, so it must also bring the refit clearly nearer."""
    is_nearer = distance_from_saved(lab, variant) < _NEARER * distance_from_saved(lab, RECIPE)
    return is_nearer and gives_saved_values(lab, variant)


def _trained_share(lab: Lab, table_share: float, rows: int | None) -> float | None:
    """Return the share of the table's rarer class among the model's training rows, if the model shows it."""
    case, last = lab.case, chain(lab.case.model.estimator)[-1]
    event_is_rare = bool(case.outcome.truth.mean() < 0.5)
    if (second_class_share := _remembered_share(last)) is not None:
        is_second = np.asarray(last.classes_).tolist()[1] == case.outcome.positive
        return second_class_share if is_second == event_is_rare else 1 - second_class_share
    if rows is not None and rows > case.rows:
        return 1 - (1 - table_share) * case.training_rows / rows
    return _share_implied_by_probabilities(lab, event_is_rare)


def _by_resemblance(lab: Lab, ratio: float, rows: int | None) -> tuple[Resampler, ...]:
    """Return the ways of rebalancing that fit the model's row count, nearest to the saved model first."""
    case = lab.case
    kinds: list[Kind] = ["weights", "copies", "interpolation", "thinning"]
    if rows is not None and rows > case.rows:
        kinds = ["copies", "interpolation"]
    elif rows is not None and rows < 0.9 * case.training_rows:
        kinds = ["thinning", "weights"]
    if (own := own_sampler(lab)) is not None:
        return (Resampler("thinning" if "under_sampling" in own.kind.__module__ else "interpolation", ratio, own=own),)
    distances = {}
    for resampler in (Resampler(kind, ratio) for kind in kinds):
        with contextlib.suppress(RefitError):  # such as a model that takes no weights
            distances[resampler] = distance_from_saved(lab, Variant(resampler=resampler))
        if resampler.kind == "weights" and distances.get(resampler, 1) < SAME_FIT:
            return (resampler,)
    return tuple(sorted(distances, key=distances.__getitem__))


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
