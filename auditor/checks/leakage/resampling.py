from msgspec.structs import replace

from auditor.checks.leakage.flaw import Flaw, not_ruled_out
from auditor.detection import Found, NotAssessed, evidence_of
from auditor.estimators.introspection import is_sampler, walk_estimators
from auditor.evaluation.repairs import measure_inflation, resampled_before_split
from auditor.inputs.case import Case
from auditor.leakage.resampling import RESAMPLING, ThinnedTestRows, oversampled_rows, thinned_test_rows
from auditor.leakage.row_matching import Duplicates
from auditor.reconstruction.balance import Rebalancing, rebalancing
from auditor.record import Finding
from auditor.refit.cache import RefitCache
from auditor.wording import number

_FLAW = Flaw(RESAMPLING)
_ADDED_BY = {
    "exact": "copies of rows in a smaller class",
    "interpolated": "made up between rows of a smaller class",
    "extra digits": "of one class and have more digits than the rest, as oversampling leaves them",
    "near": "near copies within one class, as oversampling leaves them",
}


def check(case: Case, refits: RefitCache) -> Finding:
    """Was a class oversampled, or thinned, before the split?

    What it checks:
        It compares the class balance that the model remembers, or behaves as if it had, with the table's. If they
        differ, it rebalances before the split and inside each fold, with the script's own sampler where there is
        one, and sees which gives the claim. It looks in the table for a smaller class that was topped up with
        copies, with or without noise, or with rows that lie exactly between two others, as SMOTE's do. For a metric
        that depends on the balance, it warns of test rows that are better balanced than the training rows.

    Why it matters:
        Oversampling before the split puts copies of one row on both sides, so the model is tested on rows
        that it has memorised. It also changes the test rows' balance, which flatters precision and F1.
    How to fix it:
        Put the sampler in an imbalanced-learn pipeline, or use class weights.
    What it cannot see:
        Rebalancing that leaves the score within noise, made-up rows that were rounded to the table's own digits, and
        a table that was thinned before it was saved, unless the script shows it.
    References:
        Vandewiele and others (2021), Overly optimistic prediction results on imbalanced data.
    """
    if not case.outcome.task.has_classes and case.script is None:
        return Finding(status="skipped", summary="A quantity has no classes to rebalance.")
    return _FLAW.with_script(refits, lambda: _from_model(case, refits), lambda: _from_table(case, refits))


def _from_table(case: Case, refits: RefitCache) -> Finding | None:
    if (added := evidence_of(oversampled_rows(refits))) is None:
        return None
    return _added_rows(case, refits, added)


def _from_model(case: Case, refits: RefitCache) -> Finding:
    if (in_table := _from_table(case, refits)) is not None:
        return in_table
    balance = rebalancing(refits)
    if isinstance(balance, Found) and (finding := _rebalanced(case, refits, balance.evidence)).status != "note":
        return finding
    if (thinned := evidence_of(thinned_test_rows(refits))) is not None:
        return _thinned(case, thinned)
    if isinstance(balance, Found):
        return finding
    if any(map(is_sampler, walk_estimators(case.model.estimator))):
        summary = "The sampler is inside the model, so it acts on training rows alone."
        return Finding(status="pass", summary=summary, basis="read from the model")
    if isinstance(balance, NotAssessed):
        cause = balance.reason
    else:
        cause = "The model was trained on the table's own balance."
    return not_ruled_out(f"{cause} Rebalancing before the table was saved is not ruled out.")


def _added_rows(case: Case, refits: RefitCache, added: Duplicates) -> Finding:
    how = _ADDED_BY[added.kind]
    if not len(added.scored):
        return not_ruled_out(f"{len(added.redundant):,} training rows are {how}, and no test row is.", "measured")
    if case.split is None:
        rows = f"{case.rows:,} rows"
    else:
        rows = f"{case.scored_rows:,} test rows"
    summary = f"{'' if added.is_complete else 'At least '}{len(added.scored):,} of the {rows} are {how}."
    inflation = None
    if added.is_complete:
        inflation = measure_inflation(refits, RESAMPLING)
    is_shown = added.kind in ("exact", "interpolated") and (inflation is None or inflation.is_clear)
    finding = _FLAW.finding(refits, "fail" if is_shown else "warn", summary, inflation)
    return replace(finding, figures=finding.figures | {"copies": len(added.scored), "by_chance": added.expected})


def _rebalanced(case: Case, refits: RefitCache, balance: Rebalancing) -> Finding:
    if balance.resampler.kind == "weights":
        how = "weighted"
    else:
        how = "rebalanced"
    if balance.rows is None:
        rows = "rows"
    else:
        rows = f"{balance.rows:,} rows"
    trained = (
        f"The model behaves as if trained on {rows} with the classes {how}; "
        f"the rarest is {balance.table_share:.0%} of the table's {case.rows:,}."
    )
    if found := resampled_before_split(refits):
        summary = f"{trained} The claim comes out only if they were rebalanced before the split."
        return _FLAW.finding(refits, found[0], summary, measure_inflation(refits, RESAMPLING, found[1]))
    return not_ruled_out(
        f"{trained} Nothing shows that this came before the split, but it is not ruled out.", "measured"
    )


def _thinned(case: Case, thinned: ThinnedTestRows) -> Finding:
    inflation = case.metric.sign * (thinned.score - thinned.reweighted_score)
    return Finding(
        status="warn",
        summary=f"The rarest class is {thinned.test_share:.0%} of the test rows, but {thinned.training_share:.0%} of "
        f"the training rows. Weighted back to that balance, the {case.metric.label} of {number(thinned.score)} "
        f"becomes {number(thinned.reweighted_score)}.",
        figures={"inflation": inflation, "flawed_score": thinned.score, "repaired_score": thinned.reweighted_score},
        basis="measured",
        remedy="Score the model on rows with the balance that it will meet in use.",
    )
