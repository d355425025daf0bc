"""How often the 95% interval holds the truth, beside the usual mean ± 1.96 standard errors over folds.

The truth is the score, on 20,000 fresh rows, of the model fitted on the whole simulated table.
The ideal width is 2 × 1.96 × the root mean squared error of the estimate.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone, is_regressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from auditor.evaluation.estimate import basis, measure
from auditor.inputs.build import build_cases
from auditor.inputs.config.options import parse_options
from auditor.policy import Policy
from auditor.refit.cache import RefitCache
from auditor.stats.metrics import find_metric

MODELS = {
    "logistic": LogisticRegression(),
    "forest": RandomForestClassifier(25, min_samples_leaf=3, random_state=0),
    "tuned": GridSearchCV(
        make_pipeline(StandardScaler(), SelectKBest(), LogisticRegression()),
        {"selectkbest__k": [2, 6], "logisticregression__C": [0.05, 1]},
        cv=3,
        scoring="roc_auc",
    ),
    "logistic, 3 classes": LogisticRegression(),
    "ridge": Ridge(),
    "regression tree": DecisionTreeRegressor(min_samples_leaf=10, random_state=0),
}
METRICS = {"logistic, 3 classes": ["f1_macro"]} | dict.fromkeys(
    ["ridge", "regression tree"], ("r2", "neg_root_mean_squared_error")
)
SHIFTS = np.array([0.8, 0.6, 0.5, 0.3, 0, 0, 0, 0])
PREVALENCES = (0.15, 0.5)


def simulate(name, rows, prevalence, rng):
    """The two settings are 15% and 50% positive; a rare third class or not; heavy-tailed noise or normal."""
    features = rng.normal(size=(rows, len(SHIFTS)))
    if is_regressor(MODELS[name]):
        return features, features @ SHIFTS + (rng.standard_t(6, rows) if prevalence < 0.5 else rng.normal(size=rows))
    if name in METRICS:
        classes = rng.choice(3, rows, p=[0.45, 0.4, 0.15] if prevalence < 0.5 else None)
        return features + 1.5 * np.array([0 * SHIFTS, SHIFTS, np.roll(SHIFTS, 3)])[classes], classes
    outcome = rng.random(rows) < prevalence
    while outcome.sum() < 5:
        outcome = rng.random(rows) < prevalence
    return features + np.outer(outcome, SHIFTS), outcome.astype(int)


def trial(name, rows, number, repeats):
    metrics = METRICS.get(name, ["accuracy", "roc_auc"])
    warnings.simplefilter("ignore")
    rng, prevalence = np.random.default_rng([rows, number]), PREVALENCES[number % 2]
    table, fresh = simulate(name, rows, prevalence, rng), simulate(name, 20_000, prevalence, rng)
    model = clone(MODELS[name]).fit(*table)
    given = {
        "model": model,
        "data": table[0],
        "target": table[1],
        "claim": f"{metrics[0]}=0.5",
        "repeats": repeats,
        "jobs": 1,
    }
    # The cache is used directly, so that every metric shares one set of refits.
    refits, results = RefitCache(build_cases(parse_options(given))[0], Policy()), []
    for scorer in metrics:
        metric = find_metric(scorer, refits.case.outcome.task.metrics)
        truth, measured = metric.sign * get_scorer(scorer)(model, *fresh), measure(refits, metric)
        folds = pd.Series(basis(refits).run.fold_scores(metric).ravel())
        results.append(
            {
                "metric": metric.label,
                "model": name,
                "rows": rows,
                "prevalence": prevalence,
                "covered": measured.interval.low <= truth <= measured.interval.high,
                "usual": abs(folds.mean() - truth) <= 1.96 * folds.sem(),
                "width": 2 * measured.interval.half_width,
                "squared_error": (measured.value - truth) ** 2,
            }
        )
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=300, help="simulated tables for each line")
    parser.add_argument("--repeats", type=int, help="by default, they stop as an audit's do")
    parser.add_argument("--models", nargs="+", default=list(MODELS))
    parser.add_argument("--rows", nargs="+", type=int, default=[100, 400, 2000])
    args = parser.parse_args()
    print("| Metric | Model | Rows | Coverage | Width ÷ ideal | Usual interval |\n|---|---|--:|--:|--:|--:|")
    with Parallel(n_jobs=-1) as parallel:
        for name in args.models:
            for rows in args.rows:
                runs = parallel(delayed(trial)(name, rows, n, args.repeats) for n in range(args.tables))
                for metric, lines in pd.DataFrame([line for run in runs for line in run]).groupby("metric"):
                    cells = lines.groupby("prevalence")[["width", "squared_error"]].mean()
                    ratio = (cells.width / (2 * 1.96 * np.sqrt(cells.squared_error))).mean()
                    figures = f"{lines.covered.mean():.1%} | {ratio:.2f} | {lines.usual.mean():.0%}"
                    print(f"| {metric} | {name} | {rows:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
