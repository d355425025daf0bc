"""Putting a breach into words, with its remedy."""

from auditor.lineage.facts import LeakKind, TracedLeak, Way
from auditor.lineage.static.judging import Violation
from auditor.lineage.static.values import BEST_SPLIT, EARLY_STOP, MISFITS
from auditor.lineage.vocabulary import RANDOM_THINNING
from auditor.wording import capital

_SCORE = "\nscores = cross_val_score(model, X, y, cv=folds)"
_SELECT = (
    "Choose the columns inside a pipeline, so that each fit sees its training rows only.",
    "model = make_pipeline(SelectKBest(k=columns_to_keep), classifier)" + _SCORE,
)
_TRANSFORM = (
    "Fit the step on the training rows only and apply it unchanged to the scored rows. A pipeline does both.",
    "model = make_pipeline(SimpleImputer(), StandardScaler(), classifier)" + _SCORE,
)
_ENCODE = (
    "Compute anything that uses the outcome from the training rows only, inside a pipeline.",
    "encode = make_column_transformer((TargetEncoder(), categories), remainder='passthrough')\n"
    "model = make_pipeline(encode, classifier)" + _SCORE,
)
_RESAMPLE = (
    "Split first, and resample the training rows only.",
    "model = imblearn.pipeline.make_pipeline(SMOTE(), classifier)" + _SCORE,
)
_NEST = (
    "Make the choice on the training rows, and report a score on rows that had no part in it.",
    "model = GridSearchCV(estimator, candidates, cv=5)" + _SCORE,
)
_STOP = (
    "Stop on a validation set taken from the training rows, and score the test rows once.",
    "X_fit, X_stop, y_fit, y_stop = train_test_split(X_train, y_train)\n"
    "model.fit(X_fit, y_fit, eval_set=[(X_stop, y_stop)])\nscore = model.score(X_test, y_test)",
)


_THIN = (
    "Split first, and thin the training rows only, so that the scored rows keep the balance that is met in use.",
    "model = imblearn.pipeline.make_pipeline(RandomUnderSampler(), classifier)" + _SCORE,
)
_KEEP = ("Score every row. Rows may be dropped for their outcome from the training rows only.", "")
_AVERAGE = (
    "Report the mean over the splits, not the best of them.",
    "scores = cross_val_score(model, X, y, cv=RepeatedKFold(n_splits=10, n_repeats=10))",
)
_WAYS: dict[str, Way] = {RANDOM_THINNING: "thinning", MISFITS: "dropping misfits", BEST_SPLIT: "best split"}


def describe(violation: Violation) -> TracedLeak:
    check, summary, (remedy, snippet) = _wording(violation)
    locations = tuple(dict.fromkeys([violation.taint.location, violation.scored_at]))
    what = violation.taint.what
    return TracedLeak(
        check,
        summary,
        locations,
        remedy,
        snippet,
        violation.uses_outcome,
        what,
        _WAYS.get(what, "fit"),
        violation.models,
    )


def _wording(violation: Violation) -> tuple[LeakKind, str, tuple[str, str]]:
    kind, what = violation.taint.kind, violation.taint.what
    # A function's name keeps its own spelling, even at the start of a sentence.
    subject = capital(what) if " " in what else what
    if what == EARLY_STOP:
        return "tuning", "Early stopping watches the same rows that are then scored.", _STOP
    if what == BEST_SPLIT:
        return "tuning", "The best of several splits is kept, so the reported score includes its luck.", _AVERAGE
    if what == MISFITS:
        return "resampling", "Rows are kept or dropped by how well they are predicted, and the rest are scored.", _KEEP
    if what == RANDOM_THINNING:
        return "resampling", "One class is thinned before the rows are scored, which changes their balance.", _THIN
    if kind == "tuning" and what:
        return "tuning", f"{subject} chooses its settings on the same rows that give the reported score.", _NEST
    if kind == "tuning":
        return (
            "tuning",
            "The best of several candidates is picked on the same rows that give the reported score.",
            _NEST,
        )
    if kind == "resampling":
        return "resampling", f"{subject} resamples the rows before some of them are set aside and scored.", _RESAMPLE
    if kind == "selection" and violation.uses_outcome:
        return "selection", f"Columns are chosen by {what}, using the outcome of rows that are later scored.", _SELECT
    if kind == "selection":
        return "preprocessing", f"Columns are chosen by {what} of rows that are later scored.", _SELECT
    if violation.uses_outcome:
        return "preprocessing", f"{subject} uses the outcome of rows that are later scored.", _ENCODE
    if kind == "statistic":
        verb = "is taken from"
    else:
        verb = "learns from"
    return "preprocessing", f"{subject} {verb} rows that are later scored.", _TRANSFORM
