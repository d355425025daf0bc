"""How often `subgroups` and `shift` speak up, on simulated predictions: python benchmarks/validation.py"""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.dummy import DummyClassifier

import auditor

TABLES = 200


def warns(seed, rows, levels, metric, at_chance=0):
    """The first `at_chance` rows are a level of their own, whose risks say nothing."""
    rng = np.random.default_rng([seed, rows, levels])
    risk = expit(1.5 * rng.normal(size=rows) - 1)
    table = pd.DataFrame(
        {"y": (rng.random(rows) < risk).astype(int), "risk": risk, "site": rng.integers(levels, size=rows)}
    )
    table.loc[: at_chance - 1, ["risk", "site"]] = np.column_stack(
        [rng.permutation(risk)[:at_chance], np.full(at_chance, -1)]
    )
    record = auditor.audit(predictions=table, target="y", claim=f"{metric}=0.8", by="site", checks="subgroups")
    return record.finding("subgroups").status == "warn"


def sees_a_shift(seed, rows, columns):
    rng = np.random.default_rng([seed, rows, columns])
    X = pd.DataFrame(rng.lognormal(size=(rows, columns)).round(1)).add_prefix("x")
    X = X.mask(rng.random(X.shape) < 0.05).assign(ward=rng.zipf(2, rows).astype(str))
    y, cut = (rng.random(rows) < 0.2).astype(int), rows * 3 // 4
    model = DummyClassifier().fit(X[:cut], y[:cut])
    record = auditor.audit(
        model, X[:cut], y[:cut], test=(X[cut:], y[cut:]), claim="accuracy=0.8", checks="shift", jobs=1
    )
    return record.finding("shift").status != "pass"


def share(trial, *arguments):
    return f"{np.mean([trial(seed, *arguments) for seed in range(TABLES)]):.1%}"


if __name__ == "__main__":
    for metric in ("auc", "accuracy"):
        for levels in (2, 20):
            print(
                f"{levels} equal levels of 1,000 rows, {metric}: warns on {share(warns, 1000, levels, metric)}",
                flush=True,
            )
    for levels in (1, 19):
        print(
            f"200 of 2,000 rows at chance, beside {levels} other levels: {share(warns, 2000, levels, 'auc', 200)}",
            flush=True,
        )
    print(f"100 of 200 rows at chance: found in {share(warns, 200, 1, 'auc', 100)}", flush=True)
    for rows, columns in ((300, 10), (4000, 30)):
        print(
            f"A random split of {rows:,} rows by {columns}: shift speaks on {share(sees_a_shift, rows, columns)}",
            flush=True,
        )
