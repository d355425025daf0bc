"""The author's own way of fitting the model, and whether the audit can repeat it."""

from dataclasses import replace

import numpy as np

from auditor.estimators.introspection import chain, frozen_steps, is_sampler
from auditor.evidence.balance import rebalancing
from auditor.evidence.fidelity import gives_saved_values
from auditor.evidence.lab import Lab, shared_by_claims
from auditor.evidence.variant import Variant
from auditor.inputs.case import Case
from auditor.inputs.design import CrossValidation
from auditor.inputs.structure import Tie
from auditor.reconstruction.detection import evidence_of

_TIES_KEPT: dict[str, set[Tie]] = {"group": {"groups"}, "time": {"time-order"}}


@shared_by_claims
def as_saved(lab: Lab) -> Variant:
    """What the author's own protocol does with the saved model: columns stay fixed, and frozen transformers fitted."""
    case, balance = lab.case, evidence_of(rebalancing(lab))
    frozen, design, ignores = frozen_steps(case.model.estimator), case.design, case.structure.suspected
    if isinstance(design, CrossValidation) and design.is_stated:
        ignores = case.structure.ties - _TIES_KEPT.get(design.scheme, set())
    steps = enumerate(chain(case.model.estimator)[:-1])
    return Variant(
        prefit_steps=frozenset(at for at, step in steps if any(step is each for each in frozen)),
        resampler=balance.resampler if balance else None,
        ignores=ignores,
    )


@shared_by_claims
def is_refit_faithful(lab: Lab) -> bool:
    """Say whether a refit gives the saved model's values, with its transformers either refitted or kept as saved."""
    if not lab.case.can_refit:
        return False
    variant = replace(as_saved(lab), ignores=frozenset())
    if gives_saved_values(lab, variant):
        return True
    transformers = chain(lab.case.model.estimator)[:-1]
    kept = frozenset(at for at, step in enumerate(transformers) if not is_sampler(step))
    return bool(kept) and gives_saved_values(lab, replace(variant, prefit_steps=kept))


def likely_difference(case: Case, predicted: np.ndarray) -> str:
    """Return a sentence on what the author's fit probably had that a refit lacks."""
    truth = case.outcome.truth
    if not case.outcome.task.has_classes and truth.min() > -1:
        logged = np.log1p(truth)
        if np.abs(predicted - logged).mean() < 0.5 * np.abs(predicted - truth).mean():
            return "Its predictions are on the scale of the outcome's logarithm."
    return "It may have been fitted on scaled or recoded columns, on other rows, or with weights or categories."
