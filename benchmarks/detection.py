"""Detection and false-alarm rates for each check, from the model and the data alone."""

import argparse
import warnings
import zlib

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from recipes import RECIPES
from sklearn.datasets import load_breast_cancer, make_classification

import auditor
from auditor.examples.table import TARGET, patients

ACCUSATIONS = {"tuning", "selection", "preprocessing", "resampling", "overlap", "groups", "time-order", "target-proxy"}


def tables(seed, files):
    """Yield numeric tables with no gaps. From breast cancer, the weaker columns leave room for a flaw to matter."""
    for path, target in files:
        table = pd.read_csv(path)
        outcome = table.pop(target)
        numbers = table.select_dtypes("number")
        yield path, numbers.fillna(numbers.median()), (outcome == outcome.value_counts().index[-1]).astype(int)
    if not files:
        made_up = patients(300, 0.35, signal=1.0, markers=4, seed=seed).drop(columns="ward")
        yield "patients", made_up.drop(columns=TARGET), made_up[TARGET]
        X, y = make_classification(
            500, 12, n_informative=5, weights=[0.6], flip_y=0.15, class_sep=0.8, random_state=seed
        )
        yield "clusters", pd.DataFrame(X).add_prefix("x"), pd.Series(y)
        X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        yield "breast cancer", X.filter(regex="texture|smoothness|symmetry|fractal"), 1 - y


def trial(name, table, X, y, seed):
    warnings.simplefilter("ignore")
    check, is_flawed, build = RECIPES[name]
    given = build(X, y, np.random.default_rng([seed, zlib.crc32(f"{name}{X.shape}".encode())]))
    record = auditor.audit(
        given.model, given.data, given.outcome, claim=given.claim, repeats=2, jobs=1, skip="no-skill", **given.options
    )
    raised = {finding.check for finding in record.findings if finding.status in ("warn", "fail")}
    accused = raised & (ACCUSATIONS | {"reproduction"})
    broken = [finding.summary for finding in record.findings if finding.crashed]
    if broken or (check not in raised if is_flawed else accused):
        lines = broken or [record.finding(each).summary for each in accused | {check}]
        print(f"{'missed' if is_flawed else 'accused'}: {name}, {table}, seed {seed}: {' | '.join(lines)}", flush=True)
    return {
        "check": check,
        "flawed": is_flawed,
        "named": check in raised,
        "accused": accused,
        "verdict": record.verdict,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--only", default="", help="recipes whose name or check contains this text")
    parser.add_argument("--table", nargs=2, action="append", default=[], metavar=("CSV", "TARGET"), help="use your own")
    args = parser.parse_args()
    names = [name for name, (check, *_) in RECIPES.items() if args.only in f"{check} {name}"]
    work = [(name, *table, seed) for seed in args.seeds for table in tables(seed, args.table) for name in names]
    results = pd.DataFrame(Parallel(n_jobs=-1)(delayed(trial)(*each) for each in work))
    flawed, honest = results[results.flawed], results[~results.flawed]
    print(f"| Check | Flaws named | False alarms on {len(honest)} honest claims |\n|---|--:|--:|")
    for check, trials in flawed.groupby("check"):
        print(
            f"| `{check}` | {trials.named.sum()} of {len(trials)} | {sum(check in each for each in honest.accused)} |"
        )
    print(f"| All | {flawed.named.sum()} of {len(flawed)} | {sum(map(bool, honest.accused))} |")
    print(
        f"Flawed claims passed: {(flawed.verdict == 'pass').sum()}. Honest claims failed: "
        f"{(honest.verdict == 'fail').sum()}."
    )


if __name__ == "__main__":
    main()
