"""What to do about each leak that a script can show: a sentence, and a snippet of code."""

_SCORE = "\nscores = cross_val_score(model, X, y, cv=folds)"
SELECT = (
    "Choose the columns inside a pipeline, so that each fit sees its training rows only.",
    "model = make_pipeline(SelectKBest(k=columns_to_keep), classifier)" + _SCORE,
)
TRANSFORM = (
    "Fit the step on the training rows only and apply it unchanged to the scored rows. A pipeline does both.",
    "model = make_pipeline(SimpleImputer(), StandardScaler(), classifier)" + _SCORE,
)
ENCODE = (
    "Compute anything that uses the outcome from the training rows only, inside a pipeline.",
    "encode = make_column_transformer((TargetEncoder(), categories), remainder='passthrough')\n"
    "model = make_pipeline(encode, classifier)" + _SCORE,
)
RESAMPLE = (
    "Split first, and resample the training rows only.",
    "model = imblearn.pipeline.make_pipeline(SMOTE(), classifier)" + _SCORE,
)
NEST = (
    "Make the choice on the training rows, and report a score on rows that had no part in it.",
    "model = GridSearchCV(estimator, candidates, cv=5)" + _SCORE,
)
STOP = (
    "Stop on a validation set taken from the training rows, and score the test rows once.",
    "X_fit, X_stop, y_fit, y_stop = train_test_split(X_train, y_train)\n"
    "model.fit(X_fit, y_fit, eval_set=[(X_stop, y_stop)])\nscore = model.score(X_test, y_test)",
)
THIN = (
    "Split first, and thin the training rows only, so that the scored rows keep the balance that is met in use.",
    "model = imblearn.pipeline.make_pipeline(RandomUnderSampler(), classifier)" + _SCORE,
)
KEEP = ("Score every row. Rows may be dropped for their outcome from the training rows only.", "")
AVERAGE = (
    "Report the mean over the splits, not the best of them.",
    "scores = cross_val_score(model, X, y, cv=RepeatedKFold(n_splits=10, n_repeats=10))",
)


HOLD_OUT = ("Score the model on rows that it was not fitted on, and report that figure.", "")
DROP_OUTCOME = ("Take the outcome out of the predictors.", "X, y = table.drop(columns=outcome), table[outcome]")
STOP_ELSEWHERE = (
    "Stop early on a part of the training rows, and not on the scored rows.",
    "X_fit, X_stop, y_fit, y_stop = train_test_split(X_train, y_train)\n"
    "model.fit(X_fit, y_fit, eval_set=[(X_stop, y_stop)])",
)
