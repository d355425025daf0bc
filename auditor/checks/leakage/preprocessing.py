import numpy as np

from auditor.checks.leakage.flaw import ASK_FOR_SCRIPT, Flaw, price_if_rerunnable
from auditor.evidence.flaws import as_saved, explains_claim, price
from auditor.evidence.folds import KNOWN_SPLIT
from auditor.evidence.lab import Lab
from auditor.evidence.provenance import provenance
from auditor.evidence.replay import replay
from auditor.evidence.variant import RECIPE
from auditor.inputs.case import Case
from auditor.policy import Policy
from auditor.record import Finding
from auditor.wording import listed, number

_FLAW = Flaw(
    "preprocessing",
    flawed="with the transform fitted on all rows",
    repaired="with it fitted inside each fold",
    remedy="Put every transform in the pipeline, so that it is fitted on the training rows alone.",
    snippet="model = make_pipeline(StandardScaler(), classifier)\nmodel.fit(X_train, y_train)",
)


def check(case: Case, lab: Lab, policy: Policy) -> Finding:
    """Was a transform fitted before the split?

    What it checks:
        It works out which rows each scaler, imputer or encoder was fitted on. One that saw the test rows, when
        the model after it did not, warns, with how much that moved the score. It fails if the move is over 0.02,
        as it can be for a transform that uses the outcome.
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
        lab, lambda: _from_model(case, lab, policy), lambda: price_if_rerunnable(lab, "preprocessing")
    )


def _from_model(case: Case, lab: Lab, policy: Policy) -> Finding:
    origins = provenance(lab)
    steps = [step for step in origins.transformers if not step.selects]
    if case.split is not None:
        leaked = [step for step in replay(lab).leaked_steps if not step.selects]
    else:
        frozen = as_saved(lab).prefit_steps
        leaked = [
            step
            for step in steps
            if step.origin == "all" and (step.position in frozen or origins.last.origin == "training")
        ]
    if leaked:
        cost, evidence = price(lab, "preprocessing"), []
        if case.split is not None:
            scores = replay(lab).score, lab.score(RECIPE, KNOWN_SPLIT)
            evidence = [
                f"The test rows give {number(scores[0])} as saved, and {number(scores[1])} after a clean refit."
            ]
        is_grave = cost.inflation > policy.scaled(policy.material_gap, cost.repaired, relative=case.metric.is_relative)
        summary = f"{listed(step.name for step in leaked)} learned from all rows, the scored ones included."
        return _FLAW.finding(
            lab, "fail" if is_grave and cost.inflation > cost.reach else "warn", summary, cost, evidence
        )
    is_only_suspect = case.split is None and not any(step.selects for step in origins.transformers)
    if is_only_suspect and (status := explains_claim(lab, "preprocessing")):
        summary = "The claim comes out only if the model's transforms are fitted on all rows before they are split."
        return _FLAW.finding(lab, status, summary, price(lab, "preprocessing"))
    if _is_standardised(case):
        summary = (
            "The table was standardised on all its rows before it was saved. That is a leak, but it rarely matters."
        )
        return Finding(status="note", summary=summary, basis="measured")
    if case.split is not None and steps and any(step.origin == "training" for step in steps):
        return Finding(
            status="pass", summary="The model's transforms were fitted on the training rows.", basis="measured"
        )
    summary = "No sign of it, but a transform fitted before the split is not ruled out."
    return Finding(status="note", summary=summary, basis="read from the model", remedy=ASK_FOR_SCRIPT)


def _is_standardised(case: Case) -> bool:
    values = case.numbers(case.numeric(case.columns.taken)[:50])
    return bool(
        values.size and np.mean((np.abs(values.mean(axis=0)) < 1e-6) & (np.abs(values.std(axis=0) - 1) < 0.02)) > 0.5
    )
