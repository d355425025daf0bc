"""Test rows whose classes are better balanced than the training rows', which flatters precision and its kin."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import hypergeom

from auditor.evidence.detection import Clear, Detection, Found, NotAssessed
from auditor.evidence.lab import Lab, shared

# A random split never comes near either of these.
_MIN_TIMES, _MAX_P_VALUE = 1.5, 1e-4


@dataclass(frozen=True)
class ThinnedTestRows:
    test_share: float  # of the training rows' rarest class
    training_share: float
    score: float
    reweighted_score: float  # with each class weighted back to its share of the training rows


@shared
def thinned_test_rows(lab: Lab) -> Detection[ThinnedTestRows]:
    case = lab.case
    if case.outcome.task == "regression" or not case.metric.depends_on_balance:
        return Clear()
    if case.split is None or not len(case.split.train):
        return NotAssessed("There are no training rows to hold the scored rows' balance against.")
    labels = case.outcome.truth.astype(int)
    train, test = (
        np.bincount(labels[rows], minlength=labels.max() + 1) for rows in (case.split.train, case.split.test)
    )
    rare = int(np.where(train > 0, train, np.inf).argmin())
    test_share, training_share = test[rare] / test.sum(), train[rare] / train.sum()
    p_value = hypergeom.sf(test[rare] - 1, train.sum() + test.sum(), train[rare] + test[rare], test.sum())
    if test_share < _MIN_TIMES * training_share or p_value > _MAX_P_VALUE:
        return Clear()
    run = lab.saved_run(case.split.test)
    weights = (train / np.maximum(test, 1))[labels] * (1 if run.weights is None else run.weights)
    scores = run.score(case.metric), replace(run, weights=weights).score(case.metric)
    least = lab.policy.scaled(lab.policy.material_gap, scores[1], relative=case.metric.is_relative)
    if case.metric.sign * (scores[0] - scores[1]) <= least:
        return Clear()
    return Found(ThinnedTestRows(float(test_share), float(training_share), *scores))
