from auditor.checks.leakage.copies import copies_finding
from auditor.checks.leakage.flaw import ASK_FOR_SCRIPT, Flaw, price_if_rerunnable
from auditor.evidence.balance import rebalancing
from auditor.evidence.flaws import check_for_twins, price, resampled_before_split
from auditor.evidence.lab import Lab
from auditor.inputs.anatomy import is_sampler, parts
from auditor.inputs.case import Case
from auditor.policy import Policy
from auditor.record import Finding

_FLAW = Flaw(
    "resampling",
    flawed="with the classes rebalanced before the split",
    repaired="when only real, unseen rows are scored",
    remedy="Resample the training rows only, inside each fold, and score on rows as they naturally occur.",
    snippet="model = imblearn.pipeline.make_pipeline(SMOTE(), classifier)\nscores = "
    "cross_val_score(model, X, y, cv=folds)",
)


def check(case: Case, lab: Lab, policy: Policy) -> Finding:
    """Was a class oversampled, or thinned, before the split?

    What it checks:
        It compares the class balance that the model remembers with the table's. If they differ, it rebalances
        both ways, before the split and inside each fold, and sees which gives the claim. It also looks in the
        table itself for copies of the rarer class, and for rows that lie exactly between two others, as SMOTE's do.
    Why it matters:
        Oversampling before the split puts copies of one row on both sides, so the model is tested on rows
        that it has memorised. It also changes the test rows' balance, which flatters precision and F1.
    How to fix it:
        Put the sampler in an imbalanced-learn pipeline, or use class weights.
    What it cannot see:
        Rebalancing that leaves the score within noise, or a model that keeps no counts, unless the script shows it.
    References:
        Vandewiele and others (2021), Overly optimistic prediction results on imbalanced data.
    """
    if case.outcome.task == "regression" and case.script is None:
        return Finding(status="skipped", summary="A quantity has no classes to rebalance.")
    return _FLAW.with_script(lab, lambda: _from_model(case, lab), lambda: price_if_rerunnable(lab, "resampling"))


def _from_model(case: Case, lab: Lab) -> Finding:
    if check_for_twins(lab) == "resampling":
        return copies_finding(lab, _FLAW)
    if (balance := rebalancing(lab)) is None:
        if any(map(is_sampler, parts(case.model.estimator))):
            summary = "The sampler is inside the model, so it acts on training rows alone."
            return Finding(status="pass", summary=summary, basis="read from the model")
        summary = "No sign of it, but rebalancing that the model does not remember is not ruled out."
        return Finding(status="note", summary=summary, basis="read from the model", remedy=ASK_FOR_SCRIPT)
    rows = "rows" if balance.rows is None else f"{balance.rows:,} rows"
    trained = (
        f"The model was trained on {rows} with {balance.resampler.share:.0%} in the rarer class, "
        f"against {balance.table_share:.0%} of the table's {case.rows:,}."
    )
    if found := resampled_before_split(lab):
        summary = f"{trained} The claim comes out only if that was done before the split."
        return _FLAW.finding(lab, found[0], summary, price(lab, "resampling", found[1]))
    summary = f"{trained} The claim does not show that this was done before the split, but that is not ruled out."
    return Finding(status="note", summary=summary, basis="measured", remedy=ASK_FOR_SCRIPT)
