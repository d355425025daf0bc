"""How often one of two equally good models is declared the better. Each sees its own, equally telling columns."""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression

import auditor

METRICS = ["accuracy", "roc_auc", "f1", "brier"]
DESIGNS = {"80 test rows": (400, {"test_size": 80, "split_seed": 0}), "cross-validation, 200 rows": (200, {})}


def trial(design, number):
    (rows, options), rng = DESIGNS[design], np.random.default_rng(number)
    outcome = (rng.random(rows) < 0.35).astype(int)
    table = pd.DataFrame(rng.normal(size=(rows, 6)) + 0.6 * outcome[:, None]).add_prefix("x")
    new, old = (LogisticRegression().fit(table[columns], outcome) for columns in (table.columns[:3], table.columns[3:]))
    records = auditor.audit(
        new,
        table,
        outcome,
        claim=[f"{name}=0.5" for name in METRICS],
        versus=old,
        checks="versus",
        repeats=2,
        jobs=1,
        **options,
    )
    return [record.finding("versus").status == "pass" for record in records]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    tables = parser.parse_args().tables
    print(f"| Design | {' | '.join(METRICS)} |\n|---|{'--:|' * len(METRICS)}")
    for design in DESIGNS:
        shares = np.mean(Parallel(n_jobs=-1)(delayed(trial)(design, number) for number in range(tables)), axis=0)
        print(f"| {design} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
