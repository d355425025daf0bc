"""What must hold of any audit, tried on seeded cases."""

import re

import numpy as np
import pandas as pd
import pytest
from cases import audit, cv_claim, logistic, numeric
from imblearn.over_sampling import SMOTE
from sklearn import config_context
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import FunctionTransformer

import auditor

QUICK = {"skip": ["challengers", "learning-curve"], "repeats": 1, "folds": 5}
BEST_FIRST = ["pass", "inconclusive", "fail"]


def with_a_proxy(X, y, rng):
    return X.assign(billed=y * 9 + rng.normal(size=len(y)).round(2)), y


def with_gaps_filled_by_class(X, y, rng):
    gaps = X.age.mask(rng.random(len(y)) < 0.4)
    return X.assign(age=gaps.fillna(gaps.groupby(y).transform("mean"))), y


def with_copies(X, y, rng):
    rows = np.concatenate([np.arange(len(y)), rng.integers(len(y), size=len(y) // 2)])
    return X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)


def with_smote(X, y, rng):
    return SMOTE(random_state=0).fit_resample(X, y)


LEAKS = [with_a_proxy, with_gaps_filled_by_class, with_smote, with_copies]


def audited(X, y, claim=None, **options):
    model = ExtraTreesClassifier(8, min_samples_leaf=2, random_state=0)
    return audit(model.fit(X, y), X, y, claim or cv_claim(model, X, y), **QUICK, **options)


@pytest.mark.parametrize("seed", range(4))
def test_one_more_leak_never_improves_a_verdict_and_no_count_exceeds_its_rows(seed):
    rng, (X, y) = np.random.default_rng(seed), numeric(900, 0.3, seed=seed)
    records = [audited(X, y)]
    for position in sorted(rng.choice(len(LEAKS), 2, replace=False)):
        X, y = LEAKS[position](X, y, rng)
        records.append(audited(X, y))
    ranks = [BEST_FIRST.index(record.verdict) for record in records]
    assert ranks == sorted(ranks) and ranks[0] == 0 < ranks[1]
    for record in records:
        for finding in record.findings:
            counts = [finding.figures.get(name, 0) for name in ("copies", "duplicates", "events", "filled_rows")]
            assert max(counts) <= record.subject.rows
            for part, whole in re.findall(r"([\d,]+) of (?:the )?([\d,]+)", finding.summary):
                assert int(part.replace(",", "")) <= int(whole.replace(",", ""))


@pytest.mark.parametrize("leak", [None, *LEAKS], ids=lambda leak: getattr(leak, "__name__", "honest"))
def test_the_order_of_rows_and_columns_changes_no_verdict(leak):
    rng, (X, y) = np.random.default_rng(7), numeric(900, 0.3, seed=7)
    X, y = leak(X, y, rng) if leak else (X, y)
    first, rows = audited(X, y), rng.permutation(len(y))
    again = audited(X.iloc[rows, ::-1], y.iloc[rows], f"auc={first.claim.text}")
    assert (again.verdict, again.attention[:1]) == (first.verdict, first.attention[:1])


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_claims_changes_no_finding(seed):
    X, y = numeric(600, seed=seed)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
    model, slips = logistic().fit(X_train, y_train), np.random.default_rng(seed).permutation([0, 0.02, -0.01])
    names = ("accuracy", "roc_auc", "f1")
    claims = [
        f"{name}={get_scorer(name)(model, X_test, y_test) + slip:.3f}" for name, slip in zip(names, slips, strict=True)
    ]
    forwards, backwards = (auditor.audit(model, X, y, claim=order, jobs=1, **QUICK) for order in (claims, claims[::-1]))
    assert [each.findings for each in forwards] == [each.findings for each in backwards[::-1]]
    assert {each.claim.protocol for each in forwards} == {f"a random split with 180 test rows, seed {seed}"}


def test_workers_get_scikit_learns_configuration(monkeypatch):
    monkeypatch.setattr("auditor.refit.workers._SECONDS_WORTH_A_START", 0)
    X, y = numeric()
    with config_context(transform_output="pandas"):
        model = logistic(
            FunctionTransformer(lambda table: pd.DataFrame.assign(table, both=table.age * table.creatinine))
        )
        one, two = (
            audit(model.fit(X, y), X, y, "auc=0.75", checks=["interval"], jobs=jobs, repeats=12) for jobs in (1, 2)
        )
    assert one.estimate is not None and (one.estimate, one.findings) == (two.estimate, two.findings)
