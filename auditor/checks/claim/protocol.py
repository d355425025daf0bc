from auditor.evidence.lab import Lab
from auditor.inputs.case import Case
from auditor.inputs.design import CrossValidation, Holdout
from auditor.policy import Policy
from auditor.record import Finding, Status
from auditor.wording import capital, counted

_SNIPPET = """\
folds = Repeated{kind}KFold(n_splits={count}, n_repeats=10, random_state=0)
scores = cross_val_score(model, X, y, cv=folds, scoring=metric)"""
_SKEWED = 0.3

Remark = tuple[Status, str]


def check(case: Case, lab: Lab, policy: Policy) -> Finding:
    """Does the way of scoring suit this much data?

    What it checks:
        It warns of one holdout with under 100 rows or 20 events, of folds with under 2 events each, and of
        leave-one-out for a score that ranks rows. It notes a split that was not stratified although one class
        is rare, and a protocol that was not stated.
    Why it matters:
        On a small table, one test set spends rows that the model needs and still gives a score that depends
        mostly on which rows fell into it. Repeated cross-validation scores every row.
    How to fix it:
        Use repeated, stratified 10-fold cross-validation, with no more folds than events.
    What it cannot see:
        It takes the stated protocol at its word.
    References:
        Kohavi (1995), A study of cross-validation and bootstrap for accuracy estimation and model selection.
    """
    design = case.design
    remarks = _holdout(case, design, policy) if isinstance(design, Holdout) else _folds(case, design, policy)
    if not remarks:
        return Finding(status="pass", summary=f"The design suits the data: {design.describe()}.", basis="declared")
    is_weak = any(status == "warn" for status, _ in remarks)
    return Finding(
        status="warn" if is_weak else "note",
        summary=" ".join(text for _, text in remarks),
        basis="declared",
        remedy=f"Score the model by repeated {lab.folds.count}-fold cross-validation." if is_weak else "",
        snippet=_SNIPPET.format(kind="Stratified" * (lab.folds.scheme == "stratified"), count=lab.folds.count)
        if is_weak
        else "",
    )


def _holdout(case: Case, design: Holdout, policy: Policy) -> list[Remark]:
    rarer_share = case.outcome.rarer_count() / case.rows
    events = round(rarer_share * design.test_rows) if case.split is None else case.outcome.rarer_count(case.split.test)
    remarks: list[Remark] = []
    if not design.is_out_of_fold and (design.test_rows < policy.least_test_rows or events < policy.least_test_events):
        held = f"{design.test_rows:,} rows"
        if case.outcome.task != "regression":
            held += f", {'about ' if case.split is None else ''}{events:,} of them in the rarest class"
        remarks.append(("warn", f"The claim rests on one small test set of {held}."))
    if not design.stratified and not design.is_file and rarer_share < _SKEWED:
        remarks.append(("note", f"The split was not stratified, though one class is only {rarer_share:.0%} of rows."))
    return remarks


def _folds(case: Case, design: CrossValidation, policy: Policy) -> list[Remark]:
    events = case.outcome.rarer_count()
    if design.scheme == "loo":
        if case.metric.needs == "scores":
            return [("warn", f"Leave-one-out biases the {case.metric.label}: it ranks scores from different fits.")]
        return [("note", "Leave-one-out cannot be repeated, and its score is noisier than that of repeated folds.")]
    remarks: list[Remark] = []
    if events / design.folds < policy.least_fold_events:
        each = f"{counted(events, 'event')} over {design.folds} folds"
        remarks.append(("warn", f"{capital(each)} leave too few in each fold to score it."))
    if design.scheme == "kfold" and events / case.rows < _SKEWED:
        remarks.append(("note", f"The folds were not stratified, though one class is only {events / case.rows:.0%}."))
    if not design.is_stated and not case.structure.ties:
        remarks.append(("note", f"The folds were not stated, so {design.folds} were assumed."))
    return remarks
