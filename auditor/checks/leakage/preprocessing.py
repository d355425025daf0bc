import numpy as np
from msgspec.structs import replace

from auditor.checks.leakage.flaw import Flaw, not_ruled_out, worst
from auditor.detection import evidence_of
from auditor.evaluation.repairs import explains_claim, measure_inflation
from auditor.inputs.case import Case
from auditor.leakage.base import Advice
from auditor.leakage.preprocessing import (
    PREPROCESSING,
    FilledColumn,
    filled_by_class,
    gaps_that_matter,
    inflation_by_filled_gaps,
)
from auditor.policy import Policy
from auditor.reconstruction.as_saved import as_saved
from auditor.reconstruction.provenance import Step, fitted_outside_the_folds, origin, transformer_steps
from auditor.reconstruction.replay import replay
from auditor.record import Finding, Status
from auditor.refit.cache import RefitCache
from auditor.refit.experiment import RECIPE
from auditor.refit.folds import KNOWN_SPLIT
from auditor.wording import listed, number

_GAPS = Flaw(
    PREPROCESSING,
    Advice(
        flawed="with the gaps as they were filled",
        repaired="when they no longer tell the class",
        remedy=(
            "Leave the gaps in the table, and fill them inside the model with a value that is the same for every class."
        ),
        snippet="model = make_pipeline(SimpleImputer(strategy='median'), classifier)",
    ),
)
_ENCODED = Flaw(
    PREPROCESSING,
    Advice(
        flawed="with the encoded values",
        repaired="without them",
        remedy="Leave the categories in the table, and encode them inside the model.",
        snippet="model = make_pipeline(TargetEncoder(), classifier)",
    ),
)
_FLAW = Flaw(PREPROCESSING)


def check(case: Case, refits: RefitCache, policy: Policy) -> Finding:
    """Was a transform fitted before the split?

    What it checks:
        It works out which rows each scaler, imputer or encoder was fitted on, and measures what one that saw the
        test rows added. A step that saw no outcomes is a note unless that is clearly material. One that uses the
        outcome warns, and either fails if it added over 0.02. It also looks in the table for a value that piles
        up in one class alone, as when gaps are filled with each class's own average, and for a column that holds the
        mean outcome of its rows.

    Why it matters:
        A transform that is fitted on all rows carries something of the test rows into training. For a scaler
        that is usually very little. For target encoding it can be most of the score.
    How to fix it:
        Put the transform in a pipeline with the model, and split or cross-validate the whole pipeline.
    What it cannot see:
        A transform applied to the table before it was saved, unless the script shows it.
    References:
        Moscovich and Rosset (2022), On the cross-validation bias due to unsupervised preprocessing.
    """
    return _FLAW.with_script(
        refits,
        lambda: worst(filter(None, [_from_table(refits), _from_model(case, refits, policy)])),
        lambda: _from_table(refits),
    )


def _from_table(refits: RefitCache) -> Finding | None:
    if (columns := evidence_of(filled_by_class(refits))) is None:
        return None
    return _filled_gaps(refits, columns)


def _filled_gaps(refits: RefitCache, columns: list[FilledColumn]) -> Finding:
    names, rows = (
        listed(each.name for each in columns),
        max(sum(spike.rows for spike in each.spikes) for each in columns),
    )
    if columns[0].is_mean_outcome:
        summary = f"{names} holds the mean outcome of the rows that share its value, the scored rows included."
        return _ENCODED.finding(refits, "fail", summary, inflation_by_filled_gaps(refits))
    status: Status = "warn" if gaps_that_matter(refits) else "note"
    summary = f"In {names}, a value piles up in one class alone, as if gaps had been filled by class."
    if any(each.is_shown for each in columns):
        status, summary = "fail", f"In {names}, gaps were filled with each class's own average, which tells the class."
    finding = _GAPS.finding(refits, status, summary, inflation_by_filled_gaps(refits))
    return replace(finding, figures=finding.figures | {"filled_rows": rows})


def _from_model(case: Case, refits: RefitCache, policy: Policy) -> Finding:
    steps = [step for step in transformer_steps(case) if not step.selects]
    if case.split is not None:
        saw_scored_rows = list(replay(refits).leaked_steps)
    else:
        saw_scored_rows = fitted_outside_the_folds(refits, as_saved(refits).prefit_steps)
    leaked = [step for step in saw_scored_rows if not step.selects]
    if leaked:
        return _fitted_on_all_rows(case, refits, policy, leaked)
    is_only_suspect = case.split is None and not any(step.selects for step in transformer_steps(case))
    if is_only_suspect and (status := explains_claim(refits, PREPROCESSING)):
        summary = "The claim comes out only if the model's transforms are fitted on all rows before they are split."
        return _FLAW.finding(refits, status, summary, measure_inflation(refits, PREPROCESSING))
    if _is_standardised(case):
        summary = (
            "The table was standardised on all its rows before it was saved. That is a leak, but it rarely matters."
        )
        return Finding(status="note", summary=summary, basis="measured")
    origins = set() if case.split is None else {origin(refits, step.position) for step in steps}
    if "training" in origins and "all" not in origins:
        return not_ruled_out(
            "The model's transforms were fitted on the training rows. "
            "One applied to the table beforehand is not ruled out.",
            "measured",
        )
    return not_ruled_out("No sign of it, but a transform fitted before the split is not ruled out.")


def _fitted_on_all_rows(case: Case, refits: RefitCache, policy: Policy, leaked: list[Step]) -> Finding:
    inflation, evidence = measure_inflation(refits, PREPROCESSING), []
    if case.split is not None:
        scores = replay(refits).score, refits.score(RECIPE, KNOWN_SPLIT)
        evidence = [f"The test rows give {number(scores[0])} as saved, and {number(scores[1])} after a clean refit."]
    status: Status = "warn" if any(step.uses_outcome for step in leaked) else "note"
    if inflation is not None and inflation.is_clear:
        grave = policy.scaled(policy.material_gap, inflation.repaired, relative=case.metric.is_relative)
        if inflation.amount > max(grave, inflation.half_width):
            status = "fail"
        else:
            status = "warn"
    summary = f"{listed(step.name for step in leaked)} learned from all rows, the scored ones included."
    return replace(_FLAW.finding(refits, status, summary, inflation, evidence), remedy=_FLAW.advice.remedy)


def _is_standardised(case: Case) -> bool:
    values = case.numbers(case.numeric(case.columns.taken)[:50])
    return bool(
        values.size and np.mean((np.abs(values.mean(axis=0)) < 1e-6) & (np.abs(values.std(axis=0) - 1) < 0.02)) > 0.5
    )
