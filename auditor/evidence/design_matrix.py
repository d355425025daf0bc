"""The model's columns as plain numbers, on which any challenger can be run."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from auditor.errors import CannotRefitError
from auditor.estimators.introspection import chain
from auditor.evaluation.repairs import honest_variant
from auditor.evidence.estimate import basis
from auditor.evidence.folds import KNOWN_SPLIT
from auditor.evidence.lab import Lab, no_recipe
from auditor.evidence.run import Run
from auditor.evidence.terms import predictors
from auditor.evidence.variant import Variant
from auditor.inputs.case import Case
from auditor.inputs.model import Model

_MOST_LEVELS = 20
# A difference's interval hardly narrows with further repeats, and these fits come on top of the audit's own.
_REPEATS, _MOST_CELLS_TO_REPEAT = 2, 1_000_000


def model_columns(lab: Lab) -> list[str]:
    """Return the columns that the audited model reads, less any that give the outcome away."""
    if lab.case.stored is not None:
        raise CannotRefitError(no_recipe(lab.case))
    telltale = honest_variant(lab).scrambled if lab.case.can_refit else ()
    return [name for name in lab.case.columns.taken if name in predictors(lab).columns and name not in telltale]


def indicators(values: "pd.Series[Any]", most: int | None = _MOST_LEVELS) -> pd.DataFrame:
    """Return a column for each of the commonest levels. No outcome is used, so this may precede the split."""
    text = values.astype(object).where(values.notna())
    levels = text.value_counts().index[:most]
    return pd.DataFrame(
        {f"{values.name} = {level}": (text == level).astype(float) for level in levels}, index=values.index
    )


def as_numbers(case: Case, names: list[str]) -> pd.DataFrame:
    numeric = case.numeric(names)
    coded = [indicators(case.table[name]) for name in names if case.kinds[name] not in "biuf"]
    return pd.concat([pd.DataFrame(case.numbers(numeric), columns=list(numeric)), *coded], axis=1)


def partly_coded(case: Case, names: list[str]) -> list[str]:
    """Return the columns of text or dates whose commonest levels leave out a tenth of the rows or more."""
    texts = (name for name in names if case.kinds[name] not in "biuf")
    return [name for name in texts if case.table[name].value_counts().iloc[_MOST_LEVELS:].sum() >= case.rows / 10]


def lab_for(lab: Lab, estimator: Any, numbers: pd.DataFrame) -> Lab:
    case = lab.case
    table = pd.concat([case.table.drop(columns=numbers.columns, errors="ignore"), numbers], axis=1)
    model = Model(estimator, "A challenger", case.outcome.task, can_refit=True, is_fitted=False)
    columns = replace(case.columns, taken=tuple(numbers.columns))
    # A challenger is given the weights if the model was, and it can take them.
    is_weighted = case.fits_with_weights and has_fit_parameter(chain(estimator)[-1], "sample_weight")
    return lab.on(
        replace(case, predictor=model, table=table, columns=columns, fits_with_weights=is_weighted),
        "Fitting challengers",
    )


def run_beside(lab: Lab, other: Lab, variant: Variant, repeats: int | None = None) -> Run:
    """Run another recipe on the rows and folds behind the honest estimate."""
    source = basis(lab)
    if source.on_test_rows:
        run = other.run(variant, KNOWN_SPLIT)
        return run.without(np.setdiff1d(run.rows, source.run.rows))
    folds = lab.settled_folds.with_repeats(min(repeats or lab.folds.repeats, lab.settled_folds.repeats))
    return other.run(replace(variant, dropped_rows=honest_variant(lab).dropped_rows), folds)


def run_challenger(
    lab: Lab, estimator: Any, numbers: pd.DataFrame, *, chooses_again: bool = False, most_rows: int | None = None
) -> Run:
    """With `chooses_again`, columns that the author picked by the outcome are picked again for the challenger too."""
    again = honest_variant(lab).reselection if chooses_again and lab.case.can_refit else None
    reselection = again if again and set(again.chosen) <= set(numbers.columns) else None
    refilled = honest_variant(lab).refilled if chooses_again and lab.case.can_refit else ()
    variant = Variant(reselection=reselection, refilled=refilled, most_training_rows=most_rows)
    return run_beside(
        lab, lab_for(lab, estimator, numbers), variant, _REPEATS if numbers.size <= _MOST_CELLS_TO_REPEAT else 1
    )
