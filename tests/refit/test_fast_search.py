"""The fast path must give what scikit-learn gives, on recipes and searches drawn at random."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import ensemble
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from auditor.errors import RefitError
from auditor.estimators.calls import quietly
from auditor.refit.fast_search import search as fast_search
from auditor.refit.fast_search.candidates import Candidates
from auditor.refit.fast_search.row_view import RowView
from auditor.refit.fast_search.steps import Rows, pass_through
from auditor.refit.fast_search.whole import fit

NUMBERS, TRAIN, TEST = ["a", "b", "count", "flag"], np.arange(90), np.arange(90, 120)
SCORERS = {
    "binary": [
        *(None, "accuracy", "roc_auc", "f1", "precision", "recall", "balanced_accuracy", "average_precision"),
        *("neg_log_loss", "neg_brier_score", "matthews_corrcoef", make_scorer(fbeta_score, beta=2)),
    ],
    "words": [None, "roc_auc", "balanced_accuracy", "neg_log_loss", "f1_macro"],
    "several": [None, "f1_macro", "balanced_accuracy", "neg_log_loss", "roc_auc_ovr"],
    "quantity": [None, "r2", "neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error"],
}


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def table(rng, kind):
    rows = len(TRAIN) + len(TEST)
    X = pd.DataFrame({"a": rng.normal(size=rows), "site": rng.choice(list("ABCDEFGHIJKLMNOP"), rows)})
    X["b"], X["count"], X["flag"] = rng.normal(size=rows).round(1), rng.poisson(2, rows), rng.random(rows) < 0.4
    X["grade"] = pd.Series(rng.choice(["low", "high"], rows)).astype(pick(rng, [object, "category", str]))
    y = (2 * X["a"] + X["flag"] + rng.normal(size=rows) * pick(rng, [0.3, 2])).to_numpy()
    X.loc[rng.random(rows) < 0.1, "b"] = np.nan
    labels = {"binary": (y > 0.5) * 1, "words": np.where(y > 0.5, "no", "yes"), "several": np.digitize(y, [-0.5, 1.5])}
    return X, labels.get(kind, y)


def preparation(rng):
    numbers = make_pipeline(SimpleImputer(), pick(rng, [StandardScaler(copy=False), MinMaxScaler(), "passthrough"]))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=pick(rng, [True, False]))
    by_name = FunctionTransformer(lambda frame: frame[["a"]] * 2)
    texts = pick(rng, [["site", "grade"], [1, -1], make_column_selector(pattern="site"), ["site", "count"]])
    branches = [
        (
            "numbers",
            numbers,
            pick(rng, [NUMBERS, [0, 2], pd.Index(NUMBERS), make_column_selector(dtype_include="number")]),
        ),
        ("texts", encoder, texts),
        pick(
            rng,
            [
                ("more", by_name, ["count", "a"]),
                ("more", "passthrough", ["a"]),
                ("more", "drop", slice(0, 1)),
                ("more", PCA(), []),
            ],
        ),
    ]
    remainder = pick(rng, ["drop", OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)])
    prepare = ColumnTransformer(branches, remainder=remainder, sparse_threshold=pick(rng, [0, 0.3, 1]))
    return prepare.set_output(transform="pandas") if not encoder.sparse_output and rng.random() < 0.2 else prepare


def last_steps(is_continuous):
    """Models with their grids, in which -1 and 500 fail."""
    role = "Regressor" if is_continuous else "Classifier"
    rounds = {"n_estimators": [7, 2, 4]}
    steps = [
        (Ridge(copy_X=False), {"alpha": [0.01, 30, -1]})
        if is_continuous
        else (LogisticRegression(), {"C": [0.01, 1, 100, -1]}),
        (SVR() if is_continuous else SVC(probability=True, random_state=0), {"C": [0.1, 10], "gamma": [0.1, 3]}),
        (KNeighborsRegressor() if is_continuous else KNeighborsClassifier(), {"n_neighbors": [1, 7, 500]}),
        (
            (DecisionTreeRegressor if is_continuous else DecisionTreeClassifier)(random_state=1),
            {"max_depth": [1, 3, 20, None]},
        ),
        (getattr(ensemble, f"RandomForest{role}")(random_state=1), rounds | {"max_depth": [1, 4]}),
        (getattr(ensemble, f"GradientBoosting{role}")(random_state=1, subsample=0.7), rounds),
        (getattr(ensemble, f"AdaBoost{role}")(random_state=1), rounds),
        (getattr(ensemble, f"HistGradientBoosting{role}")(random_state=1, min_samples_leaf=5), {"max_iter": [6, 2]}),
    ]
    if find_spec("xgboost") and find_spec("lightgbm"):
        import lightgbm
        import xgboost

        steps.append((getattr(xgboost, f"XGB{role}")(subsample=0.7, n_jobs=1), rounds))
        steps.append(
            (getattr(lightgbm, f"LGBM{role}")(min_child_samples=5, colsample_bytree=0.7, n_jobs=1, verbose=-1), rounds)
        )
    return steps


def simplest_near_the_best(results):
    name = next(key for key in results if key.startswith("mean_test_"))
    best = results[name.replace("mean", "rank")].argmin()
    assert all(results[f"param_{key}"][best] == value for key, value in results["params"][best].items())
    return int(np.flatnonzero(results[name] >= results[name][best] - results[name.replace("mean", "std")][best])[-1])


def draw_search(rng, kind):
    pipeline, selector = Pipeline, SelectKBest(f_regression if kind == "quantity" else f_classif, k=3)
    steps = [("prepare", preparation(rng)), ("select", selector), ("last", Ridge() if kind == "quantity" else SVC())]
    if kind != "quantity" and find_spec("imblearn") and rng.random() < 0.25:
        from imblearn import over_sampling
        from imblearn.pipeline import Pipeline as pipeline

        steps.insert(1, ("sample", over_sampling.SMOTE(k_neighbors=2, random_state=0)))
    early = [
        {"select__k": [1, 4]},
        {"select": [selector, "passthrough"]},
        {"prepare__numbers__simpleimputer__strategy": ["mean", "median"]},
    ]
    grids = []
    for _ in range(rng.integers(1, 3)):
        last, grid = pick(rng, last_steps(kind == "quantity"))
        grids.append({"last": [last], **{f"last__{key}": values for key, values in grid.items()}, **pick(rng, early)})
    options = {
        "scoring": pick(rng, SCORERS[kind]),
        "cv": pick(rng, [3, 4, KFold(3, shuffle=True, random_state=2), ShuffleSplit(3, random_state=2)]),
        "error_score": pick(rng, [np.nan, np.nan, np.nan, -5.0]),
        "refit": pick(rng, [True, True, True, simplest_near_the_best]),
    }
    if options["scoring"] is not None and rng.random() < 0.3:
        options["scoring"] = {"first": options["scoring"], "second": SCORERS[kind][1]}
        options["refit"] = "first" if options["refit"] is True else options["refit"]
    if rng.random() < 0.7:
        return GridSearchCV(pipeline(steps), grids, **options)
    grids = [grid | ({"select__k": stats.randint(1, 5)} if "select__k" in grid else {}) for grid in grids]
    return RandomizedSearchCV(pipeline(steps), grids, n_iter=6, random_state=3, **options)


def rows_of(X, y):
    return Rows(RowView.of(X)[TRAIN], y[TRAIN], RowView.of(X)[TEST])


def plainly(settings):
    return {key: repr(value) for key, value in settings.items()}


@pytest.mark.parametrize("seed", range(40))
def test_a_search_chooses_what_scikit_learn_chooses(seed):
    rng = np.random.default_rng(seed)
    kind = pick(rng, ["binary", *SCORERS])
    (X, y), search = table(rng, kind), draw_search(rng, kind)
    with quietly():
        try:
            theirs = clone(search).fit(X.iloc[TRAIN], y[TRAIN])
            expected = theirs.predict(X.iloc[TEST])
        except (ValueError, TypeError, IndexError):  # no candidate suits the table
            with pytest.raises((RefitError, ValueError, TypeError, IndexError)):
                ours = fit(search, rows_of(X, y))
                ours.model.predict(ours.test)
            return
        assert plainly(fast_search.best_settings(search, rows_of(X, y))) == plainly(theirs.best_params_)
        ours = fit(search, rows_of(X, y))
        assert (ours.model.predict(ours.test) == expected).all()


@pytest.mark.parametrize("seed", range(40))
def test_columns_are_prepared_to_the_last_bit(seed):
    rng = np.random.default_rng(seed)
    (X, y), prepare = table(rng, "binary"), preparation(rng)
    ours, theirs = pass_through(clone(prepare), rows_of(X, y)), clone(prepare)
    for own, other in (
        (ours.train, theirs.fit_transform(X.iloc[TRAIN], y[TRAIN])),
        (ours.test, theirs.transform(X.iloc[TEST])),
    ):
        assert type(own) is type(other)
        own, other = (each.toarray() if sparse.issparse(each) else np.asarray(each) for each in (own, other))
        np.testing.assert_array_equal(own, other, strict=True)
        assert own.flags.f_contiguous == other.flags.f_contiguous


@pytest.mark.parametrize("kind", ["binary", "several", "quantity"])
def test_one_fit_of_an_ensemble_serves_every_size(kind):
    X, y = table(np.random.default_rng(0), kind)
    X = X[["a", "count", "flag"]]
    for model, grid in last_steps(kind == "quantity")[4:]:
        setting, sizes = next(iter(grid.items()))
        candidates = Candidates(model, [{setting: size} for size in sizes])
        assert len(candidates.family(0)) == len(sizes)
        with quietly():
            for number, ours in candidates.fit(range(len(sizes)), rows_of(X, y)):
                theirs = clone(model).set_params(**{setting: sizes[number]}).fit(X.iloc[TRAIN], y[TRAIN])
                for method in filter(
                    lambda name: hasattr(theirs, name), ("predict", "predict_proba", "decision_function")
                ):
                    found, expected = getattr(ours.model, method)(ours.test), getattr(theirs, method)(X.iloc[TEST])
                    assert np.shape(found) == np.shape(expected), model
                    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12, err_msg=repr(model))


class Counted(KNeighborsClassifier):
    fits = 0

    def fit(self, features, labels):
        Counted.fits += 1
        return super().fit(features, labels)


def test_a_candidate_that_cannot_win_is_not_fitted_again():
    X = pd.DataFrame({"a": np.random.default_rng(0).normal(size=120)})
    Counted.fits, search = 0, GridSearchCV(Counted(), {"n_neighbors": [72, 1]}, scoring="accuracy")
    assert fast_search.best_settings(search, rows_of(X, (X["a"] > 0).to_numpy())) == {"n_neighbors": 1}
    assert Counted.fits == 5 + 1


@pytest.mark.parametrize(
    "options",
    [
        {"scoring": lambda model, X, y: -abs(model[-1].C - X["a"].max())},
        {"refit": lambda results: results["mean_fit_time"].size - 1},
    ],
    ids=["a scorer that reads the rows", "a rule that reads the timings"],
)
def test_a_search_that_cannot_be_matched_runs_as_it_is(options):
    X, y = table(np.random.default_rng(0), "binary")
    X = X[["a", "count"]]
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.1, 2, 50]}, **options)
    assert fit(search, rows_of(X, y)).model.best_params_ == search.fit(X.iloc[TRAIN], y[TRAIN]).best_params_
