"""Whether a refit on this table behaves like the saved model. If not, a gap is not the author's to answer for."""

import numpy as np
from scipy.stats import rankdata

from auditor.evidence.lab import Lab, shared
from auditor.evidence.variant import Variant
from auditor.inputs.design import Split
from auditor.stats.association import correlations
from auditor.stats.types import Array

_PROBE_ROWS = 2000
_TIMES_AS_DIFFERENT, _SLACK = 2, 0.05


@shared
def resembles_refit(lab: Lab, variant: Variant) -> bool:
    """The saved model must agree with a refit nearly as well as a refit on somewhat other rows does."""
    case, rng = lab.case, np.random.default_rng(lab.case.options.seed)
    probe = rng.permutation(case.rows)[:_PROBE_ROWS]
    train = case.train
    fewer = rng.permutation(train)[: min(case.training_rows, len(train) * 4 // 5)]
    full, partial = (lab.predict(variant, Split(rows, probe)).scores for rows in (train, fewer))
    saved = lab.saved_predictions.at(probe).scores
    return _difference(saved, full) <= _TIMES_AS_DIFFERENT * _difference(partial, full) + _SLACK


def _difference(first: Array, second: Array) -> float:
    if np.array_equal(first, second):
        return 0.0
    ranks = [rankdata(each, axis=0).ravel().astype(float) for each in (first, second)]
    return 1 - float(correlations(ranks[0][:, None], ranks[1])[0, 0])
