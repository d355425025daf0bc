"""Ways of arriving at a claim, honest and flawed, for the detection benchmark.

Each takes a table's columns, its outcome and a random generator, and does what its author would.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import feature_selection as selection
from sklearn import model_selection as splitting
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LassoCV, LogisticRegression, LogisticRegressionCV
from sklearn.metrics import get_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

RECIPES = {}


@dataclass
class Handover:
    model: object
    data: pd.DataFrame
    outcome: pd.Series
    claim: str
    options: dict = field(default_factory=dict)


def recipe(check, *, flawed, name=None):
    """Register a recipe under the check that it tries: that check must fire if it is flawed, and no check if not."""

    def register(function):
        RECIPES[name or function.__name__.replace("_", " ")] = (check, flawed, function)
        return function

    return register


def seed(rng):
    return int(rng.integers(100_000, 1_000_000))


def logistic():
    return make_pipeline(StandardScaler(), LogisticRegression())


def neighbours(count=5):
    return make_pipeline(StandardScaler(), KNeighborsClassifier(count))


def forest(rng):
    return RandomForestClassifier(25, random_state=seed(rng))


def folds(rng):
    return splitting.StratifiedKFold(5, shuffle=True, random_state=seed(rng))


def cross_validated(model, X, y, rng, metric="roc_auc", cv=None, groups=None):
    score = splitting.cross_val_score(model, X, y, cv=cv or folds(rng), groups=groups, scoring=metric).mean()
    return model.fit(X, y), f"{metric}={score:.3f}"


def holdout(X, y, rng):
    options = {"test_size": 0.25, "split_seed": seed(rng), "stratified": True}
    return *splitting.train_test_split(X, y, test_size=0.25, random_state=options["split_seed"], stratify=y), options


def claim_on(model, X, y, metric="roc_auc"):
    return f"{metric}={get_scorer(metric)(model, X, y):.3f}"


def with_noise(X, rng, count=200):
    return X.join(pd.DataFrame(rng.normal(size=(len(X), count)).round(3)).add_prefix("probe"))


def with_reading(X, rng):
    return X.assign(reading=rng.normal(50, 10, len(X)).round(2))


def scaled(X):
    return StandardScaler().fit_transform(X)


def largest(merits):
    return np.argsort(-np.nan_to_num(merits))[:12]


PICKERS = {
    "p-value cut": lambda X, y, rng: stats.ttest_ind(X[y == 1], X[y == 0]).pvalue < 0.05,
    "Spearman": lambda X, y, rng: largest(X.corrwith(y, method="spearman").abs()),
    "mutual information": lambda X, y, rng: largest(selection.mutual_info_classif(X, y, random_state=seed(rng))),
    "RFE": lambda X, y, rng: (
        selection.RFE(LogisticRegression(), n_features_to_select=12, step=10).fit(scaled(X), y).support_
    ),
    "lasso": lambda X, y, rng: largest(np.abs(LassoCV(alphas=[0.02], cv=2).fit(scaled(X), y).coef_)),
    "forest": lambda X, y, rng: largest(RandomForestClassifier(random_state=seed(rng)).fit(X, y).feature_importances_),
    "extra trees": lambda X, y, rng: largest(
        ExtraTreesClassifier(random_state=seed(rng)).fit(X, y).feature_importances_
    ),
    "gap in medians": lambda X, y, rng: largest(((X[y == 1].median() - X[y == 0].median()) / X.std()).abs()),
}

for method, pick in PICKERS.items():

    @recipe("selection", flawed=True, name=f"{method} before the folds")
    def _(X, y, rng, pick=pick):
        X = with_noise(X, rng)
        model, claim = cross_validated(logistic(), X.iloc[:, pick(X, y, rng)], y, rng)
        return Handover(model, X, y, claim)

    for leaks in (True, False):

        @recipe("selection", flawed=leaks, name=f"{method} {'before the split' if leaks else 'on the training rows'}")
        def _(X, y, rng, pick=pick, leaks=leaks):
            X = with_noise(X, rng)
            X_train, X_test, y_train, y_test, options = holdout(X, y, rng)
            kept = X.columns[pick(X, y, rng) if leaks else pick(X_train, y_train, rng)]
            model = logistic().fit(X_train[kept], y_train)
            return Handover(model, X, y, claim_on(model, X_test[kept], y_test), options)


@recipe("selection", flawed=False)
def the_real_columns_among_noise(X, y, rng):
    model, claim = cross_validated(logistic(), X.iloc[:, :12], y, rng)
    return Handover(model, with_noise(X, rng), y, claim)


@recipe("selection", flawed=False)
def half_the_columns_at_random(X, y, rng):
    model, claim = cross_validated(logistic(), X.sample(frac=0.5, axis=1, random_state=rng), y, rng)
    return Handover(model, X, y, claim)


@recipe("selection", flawed=False)
def a_selector_in_the_pipeline(X, y, rng):
    X, select = with_noise(X, rng), selection.SelectFromModel(LogisticRegression(), max_features=10)
    model, claim = cross_validated(make_pipeline(StandardScaler(), select, GaussianNB()), X, y, rng)
    return Handover(model, X, y, claim)


@recipe("selection", flawed=True)
def a_selector_fitted_before_an_unstated_split(X, y, rng):
    X = with_noise(X, rng)
    selector = selection.SelectPercentile(percentile=8).fit(X, y)
    X_train, X_test, y_train, y_test = splitting.train_test_split(X, y, test_size=0.3, random_state=42)
    model = make_pipeline(selector, logistic().fit(selector.transform(X_train), y_train))
    return Handover(model, X, y, claim_on(model, X_test, y_test), {"test_size": 0.3})


TUNERS = {
    "SVM search": lambda rng: splitting.RandomizedSearchCV(
        make_pipeline(StandardScaler(), SVC()),
        {"svc__C": stats.loguniform(0.1, 100), "svc__gamma": stats.loguniform(0.001, 1)},
        n_iter=5,
        cv=splitting.StratifiedKFold(3, shuffle=True, random_state=seed(rng)),
        scoring="roc_auc",
        random_state=seed(rng),
    ),
    "tree search": lambda rng: splitting.GridSearchCV(
        DecisionTreeClassifier(random_state=0), {"max_depth": [2, 4, 6], "min_samples_leaf": [1, 15]}, scoring="roc_auc"
    ),
    "RFECV": lambda rng: selection.RFECV(
        DecisionTreeClassifier(max_depth=3, random_state=0), step=0.25, cv=3, scoring="roc_auc"
    ),
    "LogisticRegressionCV": lambda rng: make_pipeline(
        StandardScaler(), LogisticRegressionCV(Cs=4, cv=3, scoring="roc_auc")
    ),
}


def inner_score(model):
    if hasattr(model, "steps"):
        scores = model[-1].scores_
        return np.mean(next(iter(scores.values())) if isinstance(scores, dict) else scores, axis=0).max()
    return model.cv_results_["mean_test_score"].max()


for method, make in TUNERS.items():

    @recipe("tuning", flawed=True, name=f"{method}, inner score")
    def _(X, y, rng, make=make):
        model = make(rng).fit(X, y)
        return Handover(model, X, y, f"roc_auc={inner_score(model):.3f}")

    @recipe("tuning", flawed=False, name=f"{method}, nested")
    def _(X, y, rng, make=make):
        model, claim = cross_validated(make(rng), X, y, rng)
        return Handover(model, X, y, claim)


for leaks in (True, False):
    where = "the test rows" if leaks else "the training rows"

    @recipe("tuning", flawed=leaks, name=f"threshold tuned on {where}")
    def _(X, y, rng, leaks=leaks):
        X_train, X_test, y_train, y_test, options = holdout(X, y, rng)
        model = splitting.TunedThresholdClassifierCV(logistic(), cv=3, thresholds=20).fit(X_train, y_train)
        if leaks:
            model = splitting.TunedThresholdClassifierCV(model.estimator_, cv="prefit", refit=False, thresholds=20).fit(
                X_test, y_test
            )
        return Handover(model, X, y, claim_on(model, X_test, y_test, "balanced_accuracy"), options)

    @recipe("preprocessing", flawed=leaks, name=f"scaler fitted on {'all rows' if leaks else where}")
    def _(X, y, rng, leaks=leaks):
        X_train, X_test, y_train, y_test, options = holdout(X, y, rng)
        scaler = (MinMaxScaler, StandardScaler)[rng.integers(2)]().fit(X if leaks else X_train)
        model = make_pipeline(scaler, SVC().fit(scaler.transform(X_train), y_train))
        return Handover(model, X, y, claim_on(model, X_test, y_test), options)

    @recipe("preprocessing", flawed=leaks, name=f"target encoding on {'all rows' if leaks else where}")
    def _(X, y, rng, leaks=leaks):
        X = X.round(1).iloc[:, :4].assign(postcode=rng.integers(len(X) // 3, size=len(X)))
        X_train, X_test, y_train, y_test, options = holdout(X, y, rng)
        encoder = TargetEncoder().fit(*((X, y) if leaks else (X_train, y_train)))
        model = make_pipeline(encoder, LogisticRegression().fit(encoder.transform(X_train), y_train))
        return Handover(model, X, y, claim_on(model, X_test, y_test), options)

    @recipe("groups", flawed=leaks, name=f"subjects {'split across' if leaks else 'kept to'} folds")
    def _(X, y, rng, leaks=leaks):
        rows = np.repeat(rng.choice(len(X), 100, replace=False), rng.integers(2, 6, 100))
        X, y = with_reading(X, rng).iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)
        X += rng.normal(0, 0.1, X.shape) * X.std().to_numpy()
        cv = None if leaks else splitting.GroupKFold(5)
        model, claim = cross_validated(forest(rng), X, y, rng, cv=cv, groups=rows)
        return Handover(model, X.assign(person=rows), y, claim, {"group": "person"})

    @recipe("time-order", flawed=leaks, name=f"a drifting series, {'shuffled' if leaks else 'in order'}")
    def _(X, y, rng, leaks=leaks):
        X = X.iloc[:, :3] * 0.01 + rng.normal(size=(len(X), 3)).cumsum(axis=0) * X.iloc[:, :3].std().to_numpy()
        y = pd.Series(np.repeat(rng.permutation(np.arange(len(X) // 8 + 1) % 2), 8)[: len(X)])
        cv = None if leaks else splitting.TimeSeriesSplit(5)
        model, claim = cross_validated(neighbours(), X, y, rng, "accuracy", cv)
        return Handover(model, X.assign(date=pd.date_range("2020-01-01", periods=len(X))), y, claim, {"time": "date"})


def with_few_events(X, y, rng):
    rows = rng.permutation(np.concatenate([np.flatnonzero(y == 0), rng.permutation(np.flatnonzero(y == 1))[:45]]))
    return with_noise(X.iloc[rows].reset_index(drop=True), rng, 5), y.iloc[rows].reset_index(drop=True)


def oversampled(X, y, rng, *, interpolate=False):
    events = X[y == 1].to_numpy(dtype=float)
    parents = rng.integers(len(events), size=(y == 0).sum() - len(events))
    extra = events[parents]
    if interpolate:
        nearest = np.argsort(np.linalg.norm(extra[:, None] - events, axis=2), axis=1)
        extra = extra + rng.random((len(extra), 1)) * (
            events[nearest[np.arange(len(extra)), rng.integers(1, 6, len(extra))]] - extra
        )
    return pd.concat([X, pd.DataFrame(extra, columns=X.columns)], ignore_index=True), pd.Series([*y, *[1] * len(extra)])


for interpolate, method in ((False, "copies"), (True, "SMOTE")):

    @recipe("resampling", flawed=True, name=f"{method} before the folds")
    def _(X, y, rng, interpolate=interpolate):
        X, y = with_few_events(X, y, rng)
        model, claim = cross_validated(neighbours(), *oversampled(X, y, rng, interpolate=interpolate), rng, "f1")
        return Handover(model, X, y, claim)

    @recipe("resampling", flawed=True, name=f"{method} before the split")
    def _(X, y, rng, interpolate=interpolate):
        X, y = with_few_events(X, y, rng)
        X_train, X_test, y_train, y_test, options = holdout(*oversampled(X, y, rng, interpolate=interpolate), rng)
        model = forest(rng).fit(X_train, y_train)
        return Handover(model, X, y, claim_on(model, X_test, y_test, "f1"), options)

    @recipe("resampling", flawed=True, name=f"{method} saved in the table")
    def _(X, y, rng, interpolate=interpolate):
        X, y = oversampled(*with_few_events(X, y, rng), rng, interpolate=interpolate)
        model, claim = cross_validated(forest(rng), X, y, rng)
        return Handover(model, X, y, claim)

    @recipe("resampling", flawed=False, name=f"{method} of the training rows")
    def _(X, y, rng, interpolate=interpolate):
        X, y = with_few_events(X, y, rng)
        X_train, X_test, y_train, y_test, options = holdout(X, y, rng)
        model = forest(rng).fit(*oversampled(X_train, y_train, rng, interpolate=interpolate))
        return Handover(model, X, y, claim_on(model, X_test, y_test), options)


@recipe("resampling", flawed=False)
def class_weights(X, y, rng):
    X, y = with_few_events(X, y, rng)
    model, claim = cross_validated(
        make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced")), X, y, rng, "f1"
    )
    return Handover(model, X, y, claim)


for jitter, kind in ((0, "exact"), (0.01, "near")):

    @recipe("overlap", flawed=True, name=f"{kind} copies in the test file")
    def _(X, y, rng, jitter=jitter):
        X_train, X_test, y_train, y_test, _ = holdout(with_reading(X, rng), y, rng)
        copies = X_train.sample(len(X_test) // 2, random_state=rng)
        y_test = pd.concat([y_test, y_train[copies.index]])
        X_test = pd.concat([X_test, copies + rng.normal(0, jitter, copies.shape) * X_train.std().to_numpy()])
        model = forest(rng).fit(X_train, y_train)
        return Handover(model, X_train, y_train, claim_on(model, X_test, y_test), {"test": (X_test, y_test)})


@recipe("overlap", flawed=True)
def a_table_with_repeated_rows(X, y, rng):
    rows = rng.permutation(np.concatenate([np.arange(len(X)), rng.integers(len(X), size=len(X) // 3)]))
    X, y = with_reading(X, rng).iloc[rows], y.iloc[rows]
    model, claim = cross_validated(forest(rng), X, y, rng)
    return Handover(model, X.assign(id=np.arange(len(X))), y, claim)


@recipe("overlap", flawed=False)
def coarse_columns_with_natural_duplicates(X, y, rng):
    X = (X.iloc[:, :7].rank(pct=True) * 2.99).astype(int)
    X_train, X_test, y_train, y_test, _ = holdout(X, y, rng)
    model = forest(rng).fit(X_train, y_train)
    return Handover(model, X_train, y_train, claim_on(model, X_test, y_test), {"test": (X_test, y_test)})


COLUMNS = {
    "a code copied from the outcome": (True, lambda y, rng: np.where(rng.random(len(y)) < 0.01, 1 - y, y) * 7),
    "a value set after the outcome": (True, lambda y, rng: rng.gamma(2, 1, len(y)) + 9 * y),
    "a cost that only events have": (True, lambda y, rng: y * (rng.random(len(y)) < 0.75) * rng.gamma(2, 50, len(y))),
    "a value that only events have": (True, lambda y, rng: np.where(y == 1, rng.normal(size=len(y)), np.nan)),
    "an id issued by outcome": (True, lambda y, rng: (y + rng.normal(0, 0.6, len(y))).rank().astype(int)),
    "a strong predictor": (False, lambda y, rng: 2 * y + rng.normal(size=len(y))),
    "an id issued at random": (False, lambda y, rng: rng.permutation(len(y))),
}

for description, (leaks, column) in COLUMNS.items():

    @recipe("target-proxy", flawed=leaks, name=description)
    def _(X, y, rng, column=column):
        X = X.assign(extra=column(y, rng))
        model, claim = cross_validated(DecisionTreeClassifier(min_samples_leaf=15, random_state=0), X, y, rng)
        return Handover(model, X, y, claim)


@recipe("reproduction", flawed=True)
def the_training_score(X, y, rng):
    model = GradientBoostingClassifier(n_estimators=15, max_depth=5, max_features=2).fit(X, y)
    return Handover(model, X, y, claim_on(model, X, y, "accuracy"))


@recipe("reproduction", flawed=True)
def the_best_fold(X, y, rng):
    score = splitting.cross_val_score(logistic(), X, y, cv=10).max()
    return Handover(logistic().fit(X, y), X, y, f"accuracy={score:.3f}")


@recipe("reproduction", flawed=True)
def a_rounded_up_test_score(X, y, rng):
    X_train, X_test, y_train, y_test = splitting.train_test_split(
        X, y, test_size=0.2, random_state=int(rng.integers(100))
    )
    model = neighbours().fit(X_train, y_train)
    return Handover(model, X, y, f"accuracy={min(1, model.score(X_test, y_test) + 0.04):.3f}", {"test_size": 0.2})


@recipe("reproduction", flawed=False)
def a_holdout_with_no_seed(X, y, rng):
    X_train, X_test, y_train, y_test, _ = holdout(X, y, rng)
    model = forest(rng).fit(X_train, y_train)
    return Handover(model, X, y, claim_on(model, X_test, y_test, "f1"), {"test_size": 0.25})


@recipe("reproduction", flawed=False)
def refitted_after_the_test(X, y, rng):
    X_train, X_test, y_train, y_test, options = holdout(X, y, rng)
    return Handover(neighbours().fit(X, y), X, y, claim_on(neighbours().fit(X_train, y_train), X_test, y_test), options)


@recipe("reproduction", flawed=False)
def ten_unshuffled_folds(X, y, rng):
    model, claim = cross_validated(DecisionTreeClassifier(random_state=1), X, y, rng, "accuracy", cv=10)
    return Handover(model, X, y, claim)
