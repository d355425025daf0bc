"""Whether the weights of the claimed score were also used to fit the model."""

from dataclasses import replace

import numpy as np

from auditor.errors import RefitError
from auditor.inputs.case import Case
from auditor.inputs.design import Split
from auditor.refit.cache import RefitCache
from auditor.refit.experiment import RECIPE


def with_weights_settled(refits: RefitCache) -> Case:
    """Return the case set to refit with weights, if that brings a refit closer to the saved model."""
    case = refits.case
    if case.outcome.weights is None or not case.can_refit:
        return case
    everything = np.arange(case.rows)
    weighted, saved = replace(case, fits_with_weights=True), refits.saved_predictions.scores

    def distance(trial: RefitCache) -> float:
        if case.split is None:
            trained_on = [everything]
        else:
            trained_on = [case.split.train, everything]
        return min(
            float(np.abs(trial.predict(RECIPE, Split(rows, everything)).scores - saved).mean()) for rows in trained_on
        )

    try:
        is_weighted = distance(refits.on(weighted)) < distance(refits)
    except RefitError:  # the model takes no weights
        is_weighted = False
    notice = (
        f"The model behaves as if it was fitted {'with' if is_weighted else 'without'} the weights, and is refitted so."
    )
    return replace(weighted if is_weighted else case, notices=(*case.notices, notice))
