"""A learning curve that stops early, against scikit-learn running all 30 fits at every size on the same samples."""

import argparse
import time

import numpy as np
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import auditor
from auditor.evaluation.learning_curve import sample_order
from auditor.inputs.build import build_for_curve
from auditor.inputs.config.options import Options

SIZES = [50, 100, 500, 1000, 5000, 10_000, 50_000, 100_000, 500_000, 1_000_000]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--largest", type=int, default=100_000)
    sizes = [size for size in SIZES if size <= parser.parse_args().largest]
    X, y = make_classification(SIZES[-1], n_features=20, n_informative=15, n_redundant=5, random_state=1)
    tree = DecisionTreeClassifier(random_state=0)
    started = time.perf_counter()
    points = auditor.curve(tree, X, y, sizes=sizes).curves[0].points
    ours, case = time.perf_counter() - started, build_for_curve(Options(data=X, target=y), [tree], None)[0]
    orders = [sample_order(case, repeat) for repeat in range(3)]
    print("| Rows | Fits | Mean | All 30 fits |\n|--:|--:|--:|--:|")
    started = time.perf_counter()
    for point in points:
        scores = []
        for order in orders:
            rows, folds = np.sort(order[: point.rows]), StratifiedKFold(10, shuffle=True, random_state=0)
            scores.append(cross_val_score(tree, X[rows], y[rows], cv=folds, n_jobs=-1))
        full = np.mean(scores)
        print(f"| {point.rows:,} | {point.fits} | {point.mean:.4f} | {full:.4f} |", flush=True)
    theirs = time.perf_counter() - started
    print(f"auditor {ours:.0f} s, scikit-learn {theirs:.0f} s: {theirs / ours:.1f} times faster")


if __name__ == "__main__":
    main()
