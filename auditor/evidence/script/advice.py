"""Putting a breach into words, with its remedy."""

from auditor.evidence.script.facts import Leak, LeakKind
from auditor.evidence.script.judging import Breach
from auditor.evidence.script.values import EARLY_STOP
from auditor.wording import capital

_SCORE = "\nscores = cross_val_score(model, X, y, cv=folds)"
_SELECT = (
    "Choose the columns inside a pipeline, so that each fit sees its training rows only.",
    "model = make_pipeline(SelectKBest(k=20), classifier)" + _SCORE,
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


def describe(breach: Breach) -> Leak:
    check, summary, (remedy, snippet) = _wording(breach)
    locations = tuple(dict.fromkeys([breach.lesson.location, breach.scored_at]))
    return Leak(check, summary, locations, remedy, snippet, breach.uses_outcome)


def _wording(breach: Breach) -> tuple[LeakKind, str, tuple[str, str]]:
    kind, what = breach.lesson.kind, breach.lesson.what
    # A function's name keeps its own spelling, even at the start of a sentence.
    subject = capital(what) if " " in what else what
    if what == EARLY_STOP:
        return "tuning", "Early stopping watches the same rows that are then scored.", _STOP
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
    if kind == "selection" and breach.uses_outcome:
        return "selection", f"Columns are chosen by {what}, using the outcome of rows that are later scored.", _SELECT
    if kind == "selection":
        return "preprocessing", f"Columns are chosen by {what} of rows that are later scored.", _SELECT
    if breach.uses_outcome:
        return "preprocessing", f"{subject} uses the outcome of rows that are later scored.", _ENCODE
    verb = "is taken from" if kind == "statistic" else "learns from"
    return "preprocessing", f"{subject} {verb} rows that are later scored.", _TRANSFORM
