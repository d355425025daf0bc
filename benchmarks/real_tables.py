"""Detection and false alarms on real tables, from the model and the data alone.

Give it folders of CSV files. The recipes below are frozen: no threshold may be set by looking at their results.
"""

import argparse
import random
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.over_sampling import ADASYN, SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from joblib import Parallel, delayed
from sklearn import model_selection as splitting
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.feature_selection import SelectFpr, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import RobustScaler
from sklearn.tree import DecisionTreeClassifier

import auditor

CONDUCT = {"reproduction", "tuning", "selection", "preprocessing", "resampling", "overlap"}
MODELS = [
    lambda: ExtraTreesClassifier(20, min_samples_leaf=2, random_state=3),
    lambda: HistGradientBoostingClassifier(max_iter=20, random_state=3),
    lambda: make_pipeline(RobustScaler(), KNeighborsClassifier(7)),
    lambda: make_pipeline(RobustScaler(), LogisticRegression(max_iter=500)),
]


def read_problem(path):
    """Return a table's numeric columns and an outcome of two classes, or None if it offers no such problem."""
    table = pd.read_csv(path, encoding_errors="replace").drop(columns="rownames", errors="ignore")
    targets = [name for name in table if table[name].nunique() == 2 and table[name].notna().all()]
    targets = [name for name in targets if 60 <= table[name].value_counts().min() <= 0.4 * len(table)]
    if not targets or not 300 <= len(table) <= 2500:
        return None
    outcome = table.pop(targets[-1])
    y = (outcome == outcome.value_counts().idxmin()).astype(int)
    X = table.select_dtypes("number").replace([np.inf, -np.inf], np.nan).dropna(axis=1, thresh=0.9 * len(y))
    # A column that already gives the outcome away would leave a planted flaw nothing to add.
    X = X.loc[:, X.corrwith(y, method="spearman").abs() < 0.5].iloc[:, :12].astype(float)
    return (X.fillna(X.median()), y) if (X.nunique() > 25).sum() >= 3 else None


def folds(model, X, y, table=None, metric="roc_auc", **options):
    """Cross-validate, and hand over the model with `table`, or else with the very rows that it saw."""
    cv = splitting.StratifiedKFold(5, shuffle=True, random_state=len(y))
    score = splitting.cross_val_score(model, X, y, cv=cv, scoring=metric).mean()
    data, target = table or (X, y)
    return {"model": model.fit(X, y), "data": data, "target": target, "claim": f"{metric}={score:.3f}", **options}


def files(model, train, test, metric="roc_auc", fitted_on=None):
    score = get_scorer(metric)(model.fit(*(fitted_on or train)), *test)
    return {"model": model, "data": train[0], "target": train[1], "test": test, "claim": f"{metric}={score:.3f}"}


def halves(X, y, seed=0):
    a, b, c, d = splitting.train_test_split(X, y, test_size=0.3, random_state=31_000 + seed)
    return (a, c), (b, d)


def widened(X, rng, count):
    return X.join(pd.DataFrame(rng.normal(size=(len(X), count)).round(2)).add_prefix("assay"))


def search():
    grid = {"max_depth": [2, 4, 7], "max_features": [1, 2, 3]}
    return splitting.GridSearchCV(DecisionTreeClassifier(random_state=2), grid, cv=3, scoring="roc_auc")


def with_gaps(X, y, rng, *, by_class):
    name = X.nunique().idxmax()
    gaps = X[name].mask(rng.random(len(y)) < 0.35)
    return X.assign(**{name: gaps.fillna(gaps.groupby(y).transform("median") if by_class else gaps.median())})


def revisited(model, X, y, rng, *, are_kept_apart):
    rows = rng.permutation(np.repeat(rng.permutation(len(y))[:220], 4))
    X, y = X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)
    X += rng.normal(0, 0.25, X.shape) * X.std().to_numpy()
    given = folds(model, X, y, (X.assign(sample=[f"D{each}/{at}" for at, each in enumerate(rows)]), y))
    if are_kept_apart:
        scores = splitting.cross_val_score(model, X, y, groups=rows, cv=splitting.GroupKFold(5), scoring="roc_auc")
        given["claim"] = f"roc_auc={scores.mean():.3f}"
    return given


def picked(model, X, y, selector):
    return folds(model, X.loc[:, selector.fit(X, y).get_support()], y, (X, y))


def by_importance(model, X, y):
    importances = ExtraTreesClassifier(60, min_samples_leaf=5, random_state=71).fit(X, y).feature_importances_
    return folds(model, X.iloc[:, np.argsort(-importances)[:15]], y, (X, y))


def best_split(model, X, y):
    scores = [get_scorer("roc_auc")(model.fit(*train), *test) for train, test in (halves(X, y, at) for at in range(40))]
    return files(model, *halves(X, y, int(np.argmax(scores))))


def resaved_copies(model, X, y):
    train, test = halves(X, y)
    count = len(test[1]) // 3
    return files(
        model, train, (pd.concat([test[0], train[0][:count].round(1)]), pd.concat([test[1], train[1][:count]]))
    )


def thinned(model, X, y):
    train, (X_test, y_test) = halves(X, y)
    kept = y_test.groupby(y_test).head(y_test.sum()).index
    return files(model, train, (X_test.loc[kept], y_test[kept]), "average_precision")


def best_score(X, y):
    model = search().fit(X, y)
    return {"model": model, "data": X, "target": y, "claim": f"roc_auc={model.best_score_:.3f}"}


# Each flawed recipe, with the check that should name it.
FLAWED = {
    "ADASYN, saved in the table": (
        "resampling",
        lambda m, X, y, _: folds(m, *ADASYN(random_state=1).fit_resample(X, y)),
    ),
    "SMOTE before the folds": (
        "resampling",
        lambda m, X, y, _: folds(m, *SMOTE(random_state=1).fit_resample(X, y), (X, y), "f1"),
    ),
    "copies before a split": (
        "resampling",
        lambda m, X, y, _: files(m, *halves(*RandomOverSampler(random_state=1).fit_resample(X, y))),
    ),
    "thinned test rows": ("resampling", lambda m, X, y, _: thinned(m, X, y)),
    "rounded copies in the test file": ("overlap", lambda m, X, y, _: resaved_copies(m, X, y)),
    "gaps filled by class": ("preprocessing", lambda m, X, y, rng: folds(m, with_gaps(X, y, rng, by_class=True), y)),
    "columns by p-value": ("selection", lambda m, X, y, rng: picked(m, widened(X, rng, 400), y, SelectFpr(alpha=0.04))),
    "columns by tree importances": ("selection", lambda m, X, y, rng: by_importance(m, widened(X, rng, 150), y)),
    "columns by forward selection": (
        "selection",
        lambda m, X, y, rng: picked(
            m,
            widened(X, rng, 40),
            y,
            SequentialFeatureSelector(GaussianNB(), n_features_to_select=8, cv=3, scoring="roc_auc"),
        ),
    ),
    "a search's best score": ("tuning", lambda m, X, y, _: best_score(X, y)),
    "the best of 40 splits": ("protocol", lambda m, X, y, _: best_split(m, X, y)),
    "subjects in a sample's name": ("groups", lambda m, X, y, rng: revisited(m, X, y, rng, are_kept_apart=False)),
    "five columns made afterwards": (
        "target-proxy",
        lambda m, X, y, rng: folds(m, X.assign(**{f"bill{at}": rng.gamma(3, 1, len(y)) + 7 * y for at in range(5)}), y),
    ),
    "a training score": ("reproduction", lambda m, X, y, _: files(m, (X, y), (X, y)) | {"test": None}),
}
HONEST = {
    "folds": lambda m, X, y, _: folds(m, X, y),
    "a test file": lambda m, X, y, _: files(m, *halves(X, y), "accuracy"),
    "SMOTE of the training rows": lambda m, X, y, _: files(
        m, *halves(X, y), "f1", SMOTE(random_state=1).fit_resample(*halves(X, y)[0])
    ),
    "gaps filled alike": lambda m, X, y, rng: folds(m, with_gaps(X, y, rng, by_class=False), y),
    "columns fixed in advance": lambda m, X, y, rng: folds(m, X, y, (widened(X, rng, 100), y)),
    "a nested search": lambda m, X, y, _: folds(search(), X, y),
    "subjects kept apart": lambda m, X, y, rng: revisited(m, X, y, rng, are_kept_apart=True),
}


def trial(name, path, X, y, number):
    warnings.simplefilter("ignore")
    check, build = FLAWED.get(name) or (None, HONEST[name])
    try:
        given = build(MODELS[number % len(MODELS)](), X, y, np.random.default_rng(number))
    except (ValueError, RuntimeError):  # the recipe does not run on this table, so there is no claim
        return None
    if given["claim"].endswith("nan"):
        return None
    record = auditor.audit(**given, repeats=2, jobs=1, skip=["challengers", "learning-curve"])
    raised = {finding.check for finding in record.findings if finding.status in ("warn", "fail")}
    is_right = check in raised if check else not raised & CONDUCT
    if not is_right:
        said = [record.finding(each).summary for each in ([check] if check else raised & CONDUCT)]
        print(f"{name}, {path.stem}: {record.verdict}. {record.headline} {' '.join(said)}", flush=True)
    return {"recipe": name, "is_right": is_right, "verdict": record.verdict, "has_figure": record.estimate is not None}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--tables", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    paths = sorted(path for folder in args.folders for path in folder.glob("*.csv"))
    random.Random(args.seed).shuffle(paths)
    problems = [(path, *found) for path in paths if (found := read_problem(path))][: args.tables]
    work = [(name, *problem, number) for number, problem in enumerate(problems) for name in (*FLAWED, *HONEST)]
    results = pd.DataFrame(filter(None, Parallel(n_jobs=-1)(delayed(trial)(*each) for each in work)))
    print(f"{len(problems)} tables: {', '.join(path.stem for path, *_ in problems)}")
    print("| Flawed recipe | Named | Passed |\n|---|--:|--:|")
    flawed, honest = results[results.recipe.isin(FLAWED)], results[results.recipe.isin(HONEST)]
    for name, trials in [*flawed.groupby("recipe", sort=False), ("All", flawed)]:
        print(f"| {name} | {trials.is_right.sum()} of {len(trials)} | {(trials.verdict == 'pass').sum()} |")
    print(
        f"Of {len(honest)} honest claims, {(honest.verdict == 'fail').sum()} failed, {(~honest.is_right).sum()} were "
        f"accused, and {(~honest.has_figure).sum()} got no figure."
    )


if __name__ == "__main__":
    main()
