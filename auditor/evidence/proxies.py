"""Columns that give the outcome away."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr

from auditor.evidence.lab import Lab, shared_by_claims
from auditor.evidence.lookalikes import is_identifier
from auditor.evidence.terms import predictors
from auditor.inputs.case import Case
from auditor.stats.association import filled, separation, signals
from auditor.stats.types import Array

Way = Literal["value", "missingness", "one value", "identifier"]

_BEYOND_DOUBT = 1e-3
_FEW_LEVELS = 10
_MOST_COLUMNS_ONE_BY_ONE = 200
_MOST_ROWS = 20_000
_MOST_PROXIES = 3
# A proxy stands alone: the best other column errs this many times as often. In an easy problem, many are strong.
_TIMES_BETTER, _TIMES_BETTER_IF_EASY, _EASY = 4, 20, 0.95
_LEAST_ID_AUC, _LEAST_MISSINGNESS_AUC = 0.6, 0.9
_PURE, _LEAST_COVERAGE = 0.99, 0.5


@dataclass(frozen=True)
class Proxy:
    column: str
    way: Way
    strength: float  # its AUC alone, or for a quantity its rank correlation


@dataclass(frozen=True)
class Proxies:
    found: list[Proxy]
    strongest: Proxy | None  # of the model's other columns


@shared_by_claims
def proxies(lab: Lab) -> Proxies:
    case, policy = lab.case, lab.policy
    rows = np.sort(np.random.default_rng(case.options.seed).permutation(case.rows)[:_MOST_ROWS])
    table, truth = case.table.iloc[rows], case.outcome.truth[rows]
    used = dict.fromkeys(name for name in case.columns.taken if name in predictors(lab).columns)
    names = list(dict.fromkeys([*used, *case.columns.candidates]))
    strengths = _strengths(case, names, rows)
    floor = _floor_of_chance(truth, len(names))

    ranked, found = sorted(names, key=lambda name: -strengths[name]), []
    for count in range(1, min(_MOST_PROXIES, len(ranked)) + 1):
        last, runner_up = strengths[ranked[count - 1]], strengths[ranked[count]] if count < len(ranked) else 0.5
        has_few_levels = truth.dtype.kind != "f" and table[ranked[count - 1]].nunique() <= _FEW_LEVELS
        if last < max(floor, policy.proxy_auc_few_levels if has_few_levels else policy.proxy_auc):
            break
        times = _TIMES_BETTER if runner_up < _EASY else _TIMES_BETTER_IF_EASY if count == 1 else np.inf
        if 1 - runner_up > times * max(1 - last, 1e-9):
            found = [Proxy(name, "value", strengths[name]) for name in ranked[:count] if name in used]

    marked = (_by_other_marks(case, table[name], truth, floor) for name in list(used)[:_MOST_COLUMNS_ONE_BY_ONE])
    by_column = {proxy.column: proxy for proxy in [*found, *filter(None, marked)]}
    others = [name for name in ranked if name in used and name not in by_column]
    return Proxies(list(by_column.values()), Proxy(others[0], "value", strengths[others[0]]) if others else None)


def _floor_of_chance(truth: Array, columns: int) -> float:
    """Return the strength that the best of this many columns of noise would hardly ever reach."""
    reach = next(z for z in np.arange(3, 9, 0.1) if 2 * columns * ndtr(-z) < _BEYOND_DOUBT)
    if truth.dtype.kind == "f":
        return float(reach / np.sqrt(len(truth)))
    events = signals(truth).sum(axis=1).min()
    return float(0.5 + reach * np.sqrt((len(truth) + 1) / (12 * events * (len(truth) - events))))


def _strengths(case: Case, names: list[str], rows: Array) -> dict[str, float]:
    """A proxy must give away every class, by a steady trend or by any pattern of its values."""
    lines, numeric = signals(case.outcome.truth[rows]), case.numeric(names)
    values = filled(case.numbers(numeric)[rows])
    by_class = {name: np.zeros(len(lines)) for name in names}
    if numeric:
        by_class |= dict(zip(numeric, np.transpose([separation(values, line) for line in lines]), strict=True))
    for position, name in enumerate(names):
        if position < _MOST_COLUMNS_ONE_BY_ONE or case.kinds[name] not in "biuf":
            guesses = _guesses(case.table[name].iloc[rows], lines)
            learned = [_one_way(guess, line) for guess, line in zip(guesses, lines, strict=True)]
            by_class[name] = np.maximum(by_class[name], learned)
    return {name: float(each.min()) for name, each in by_class.items()}


def _one_way(guess: Array, line: Array) -> float:
    """A guess that points the wrong way is an artefact of leaving rows out, and no strength."""
    return float(separation(guess[:, None], line)[0]) if np.cov(guess, line)[0, 1] > 0 else 0.0


def _guesses(values: "pd.Series[Any]", lines: Array) -> Array:
    """Guess each row's outcome from the rows of other folds that have the same value, or a similar one."""
    if values.dtype.kind in "iuf" and values.nunique() > len(values) / 5:
        values = values.rank() // max(10, len(values) // 100)
    codes = pd.factorize(values)[0] + 1
    folds, guesses = np.random.default_rng(0).integers(5, size=len(codes)), np.empty(lines.shape)
    for fold in range(5):
        known, size = folds != fold, codes.max() + 1
        counts = np.bincount(codes[known], minlength=size)
        for line, guess in zip(lines, guesses, strict=True):
            means = (np.bincount(codes[known], line[known], size) + 0.1 * line.mean()) / (counts + 0.1)
            guess[~known] = means[codes[~known]]
    return guesses


def _by_other_marks(case: Case, values: "pd.Series[Any]", truth: Array, floor: float) -> Proxy | None:
    name, lines = str(values.name), signals(truth)

    def strength_of(marks: "pd.Series[Any]") -> float:
        return max(float(separation(marks.to_numpy(dtype=float)[:, None], line)[0]) for line in lines)

    if name != case.structure.time_column and is_identifier(case.table[name]):
        strength = strength_of(values.rank())
        return Proxy(name, "identifier", strength) if strength >= max(floor, _LEAST_ID_AUC) else None
    if truth.dtype.kind != "b":
        return None
    if values.isna().any():
        strength = strength_of(values.isna())
        if strength >= floor and (strength >= _LEAST_MISSINGNESS_AUC or _only_in_rarer_class(values.isna(), truth)):
            return Proxy(name, "missingness", strength)
    counts = values.value_counts()
    # Such as the cost of a treatment, which is zero unless the event happened.
    if (
        len(counts) > 1
        and counts.iloc[0] >= len(values) / 2
        and _only_in_rarer_class(marks := values != counts.index[0], truth)
    ):
        return Proxy(name, "one value", strength) if (strength := strength_of(marks)) >= floor else None
    return None


def _only_in_rarer_class(marks: "pd.Series[Any]", truth: Array) -> bool:
    is_rare, flags = truth == (truth.mean() < 0.5), marks.to_numpy(dtype=bool, na_value=True)
    return any(
        side.any() and is_rare[side].mean() >= _PURE and side[is_rare].mean() >= _LEAST_COVERAGE
        for side in (flags, ~flags)
    )


def is_sorted_by_outcome(case: Case) -> bool:
    truth = case.outcome.truth[: case.training_rows] if case.options.test is not None else case.outcome.truth
    steps = np.diff(truth.astype(float))
    if truth.dtype.kind == "f":
        return bool((steps >= 0).all() or (steps <= 0).all())
    return bool(np.count_nonzero(steps) < len(np.unique(truth)))
