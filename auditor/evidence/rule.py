"""The expert's rule, scored on the rows and folds behind the honest estimate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.evidence.challengers import linear
from auditor.evidence.comparison import Comparison, compare, on_same_folds
from auditor.evidence.design_matrix import lab_for, run_beside
from auditor.evidence.estimate import basis
from auditor.evidence.lab import Lab
from auditor.evidence.run import Fold, Run
from auditor.evidence.variant import RECIPE
from auditor.inputs.expression import Evaluated
from auditor.stats.association import filled
from auditor.stats.metrics import RECALL, ROC_AUC, Metric
from auditor.stats.types import Array
from auditor.tasks.predictions import Predictions


def against_rule(lab: Lab, rule: Evaluated) -> tuple[Comparison, Metric]:
    """Return the comparison, and its metric: the claimed one wherever the rule can be given it."""
    case, own, metric = lab.case, basis(lab).run, lab.case.metric
    values = rule.fires.astype(float) if rule.is_yes_no else filled(rule.values[:, None])[:, 0]
    if not case.outcome.task.has_classes:
        return compare(lab, own, on_same_folds(own, Predictions(values, values, None)), metric), metric
    if rule.is_yes_no and metric.needs != "probabilities":
        return compare(lab, own, _as_run(own, rule), metric), metric
    if case.training_rows == 0:  # no rows to learn a cut-off or a risk from
        values = values if ROC_AUC.of(case.outcome.truth, values) >= 0.5 else -values
        return compare(lab, own, on_same_folds(own, Predictions(rule.fires, values, None)), ROC_AUC), ROC_AUC
    # The training rows turn the score into a risk and a cut-off, and show which way it points.
    numbers = pd.DataFrame({"the rule's score": values})
    return compare(lab, own, run_beside(lab, lab_for(lab, linear(case, numbers), numbers), RECIPE), metric), metric


def _as_run(own: Run, rule: Evaluated) -> Run:
    return on_same_folds(own, Predictions(rule.fires, rule.fires.astype(float), None))


def at_equal_alarms(lab: Lab, rule: Evaluated) -> Comparison:
    """Let the model flag as many rows as the rule does in each fold, and compare the events that they catch."""
    own, rng = basis(lab).run, np.random.default_rng(lab.case.options.seed)

    def matched(fold: Fold) -> Fold:
        scores, flagged = fold.predictions.scores, np.zeros(len(fold.rows), dtype=bool)
        flagged[np.lexsort((rng.random(len(scores)), -scores))[: rule.fires[fold.rows].sum()]] = True
        return Fold(fold.rows, Predictions(flagged, scores, None))

    return compare(lab, own.changed(matched), _as_run(own, rule), RECALL)


@dataclass(frozen=True, eq=False)
class Disagreements:
    rows: Array
    model_is_right: Array


def disagreements(lab: Lab, rule: Evaluated) -> Disagreements:
    """Return the scored rows where the two differ. The model's calls are from fits that never saw the row."""
    run = basis(lab).run
    calls = run.sample(RECALL, 0).predicted[0]
    differs = calls != rule.fires[run.rows]
    return Disagreements(run.rows[differs], (calls == run.truth[run.rows])[differs])
