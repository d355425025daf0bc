"""Forecasts from a quarter of the rows, against the score that all of the rows then give."""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import datasets
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import auditor

MODELS = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "naive Bayes": GaussianNB(),
    "tree": DecisionTreeClassifier(random_state=0),
    "neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    "SVM": make_pipeline(StandardScaler(), SVC()),
    "forest": ExtraTreesClassifier(10, random_state=0),
}


def problems(seed):
    made = {"n_samples": 2000, "random_state": seed}
    yield "clusters", *datasets.make_classification(n_features=20, n_informative=15, **made)
    yield "noisy, wide", *datasets.make_classification(n_features=40, n_informative=5, flip_y=0.1, **made)
    yield "three classes", *datasets.make_classification(n_features=12, n_informative=8, n_classes=3, **made)
    yield "moons", *datasets.make_moons(noise=0.3, **made)
    yield "shells", *datasets.make_hastie_10_2(**made)
    yield "digits", *datasets.load_digits(return_X_y=True)
    yield "breast cancer", *datasets.load_breast_cancer(return_X_y=True)


def trial(problem, X, y, name, seed):
    warnings.simplefilter("ignore")
    X_part, _, y_part, _ = train_test_split(X, y, train_size=0.25, stratify=y, random_state=seed)
    part = auditor.curve(MODELS[name], X_part, y_part, forecast=[len(y)], jobs=1).curves[0]
    truth = auditor.curve(MODELS[name], X, y, sizes=[len(y)], all_fits=True, jobs=1).curves[0].points[0].mean
    result = {"problem": problem, "model": name, "no_gain": abs(part.points[-1].mean - truth)}
    for ahead in part.forecast:
        result |= {
            "error": abs(ahead.value - truth),
            "covered": ahead.low <= truth <= ahead.high,
            "width": ahead.high - ahead.low,
        }
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2])
    work = [
        (*problem, name, seed) for seed in parser.parse_args().seeds for problem in problems(seed) for name in MODELS
    ]
    results = pd.DataFrame(Parallel(n_jobs=-1)(delayed(trial)(*each) for each in work))
    made = results.dropna()
    print(f"{len(results)} curves, {len(results) - len(made)} called ill-behaved and not extrapolated")
    print(f"median error {made.error.median():.4f}, against {made.no_gain.median():.4f} for no gain")
    print(f"the 95% band covers {np.mean(made.covered):.1%}, with a median width of {made.width.median():.3f}")


if __name__ == "__main__":
    main()
