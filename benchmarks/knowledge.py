"""What each kind of knowledge gains, and how often it is credited, on generated data where it is true and false."""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from sklearn.linear_model import LogisticRegression

import auditor

KINDS = ["directions", "composite", "merged", "pooling", "priors", "transfer"]


def world(kind, is_true, rng):
    """Return a table, its log odds, and knowledge of it that is true or false."""
    rows = {"pooling": 600, "directions": 1000}.get(kind, 300)
    width = 49 if kind in ("priors", "transfer") else 6 if kind == "directions" else 3
    table = pd.DataFrame(rng.normal(size=(rows, width))).add_prefix("x")
    log_odds, sign = table.sum(axis=1) * 2 / width**0.5, 1 if is_true else -1
    if kind == "directions":
        return table, log_odds / 2, {"directions": dict.fromkeys(table, "up" if is_true else "down")}
    if kind == "composite":
        return table, 3 * table.x0 * table.x1 if is_true else log_odds, {"composites": {"product": "x0 * x1"}}
    if kind == "priors":
        return table, log_odds, {"priors": {name: {"mean": sign * 2 / 7, "sd": 0.03} for name in table}}
    if kind == "transfer":
        other = pd.DataFrame(rng.normal(size=(9000, width))).add_prefix("x")
        risks = special.expit(sign * other.sum(axis=1) * 2 / 7)
        return table, log_odds, {"related": other.assign(y=np.where(rng.random(9000) < risks, "ill", "well"))}
    table["site"] = sites = rng.integers(100 if kind == "pooling" else 40, size=rows)
    if kind == "pooling":
        return table, log_odds / 2 + rng.normal(0, 1.5 * is_true, 100)[sites], {"pool-over": "site"}
    halves = {"even": list(range(0, 40, 2)), "odd": list(range(1, 40, 2))}
    halves = {name: [site for site in members if site in sites] for name, members in halves.items()}
    return table, 2 * (sites % 2 if is_true else sites < 20) - 1 + log_odds / 3, {"merged": {"site": halves}}


def trial(kind, is_true, seed):
    """Return the finding, the least of its gains in log loss, and whether it was credited against every twin."""
    rng = np.random.default_rng(seed)
    table, log_odds, knowledge = world(kind, is_true, rng)
    outcome = pd.Series(np.where(rng.random(len(table)) < special.expit(log_odds), "ill", "well"), name="y")
    model, options = (
        LogisticRegression(max_iter=999).fit(table, outcome),
        {"checks": "knowledge", "repeats": 2, "jobs": 1},
    )
    finding = auditor.audit(
        model, table, outcome, claim="log_loss=0.9", knowledge=knowledge, positive="ill", **options
    ).finding("knowledge")
    gain, low = (
        min(value for name, value in finding.figures.items() if name.endswith(end)) for end in (": gain", ": low")
    )
    return finding, gain, low > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=10)
    tables = parser.parse_args().tables
    print("| Knowledge | True: mean gain | Credited | False: mean gain | Credited |\n|---|--:|--:|--:|--:|")
    for kind in KINDS:
        cells = []
        for is_true in (True, False):
            _, gains, credited = zip(
                *Parallel(n_jobs=-1)(delayed(trial)(kind, is_true, seed) for seed in range(tables)), strict=True
            )
            cells += [f"{np.mean(gains):.3f}", f"{sum(credited)} of {tables}"]
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
