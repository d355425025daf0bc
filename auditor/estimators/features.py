"""Following columns through fitted transformers."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion

from auditor.estimators.calls import call_model
from auditor.estimators.introspection import is_sampler, is_supervised_selector, pipeline_steps
from auditor.stats.types import Array

_NAME_THEIR_OUTPUT = ("category_encoders.", "feature_engine.")


@dataclass(frozen=True)
class Term:
    """One column of the design matrix. The first indicator of a category costs nothing."""

    sources: frozenset[str]
    cost: float = 1


class TermTracer:
    """Follows terms through fitted transformers, beside a few real rows that show each step's width."""

    def __init__(self) -> None:
        self.rejected: list[Term] = []  # dropped by looking at the outcome, so still paid for
        self.selectors: list[str] = []

    def through(self, steps: list[Any], terms: list[Term], rows: Any) -> tuple[list[Term], Any]:
        for step in steps:
            if not is_sampler(step):
                output = call_model(step.transform, rows)
                terms, rows = self._after(step, terms, rows, output), output
        return terms, rows

    def _after(self, step: Any, terms: list[Term], rows: Any, output: Any) -> list[Term]:
        if isinstance(step, ColumnTransformer):
            return self._columnwise(step, terms, rows)
        if isinstance(step, FeatureUnion):
            branches = [branch for _, branch in step.transformer_list if branch != "drop"]
            return [term for branch in branches for term in self.through(pipeline_steps(branch), terms, rows)[0]]
        if hasattr(step, "get_support"):
            support = step.get_support()
            if is_supervised_selector(step):
                self.selectors.append(type(step).__name__)
                self.rejected += [term for term, kept in zip(terms, support, strict=True) if not kept]
            return [term for term, kept in zip(terms, support, strict=True) if kept]
        if type(step).__module__.startswith(_NAME_THEIR_OUTPUT) and isinstance(rows, pd.DataFrame):
            return _by_name(dict(zip(rows.columns, terms, strict=True)), list(output.columns))
        return _expanded(step, terms, output.shape[1])

    def _columnwise(self, step: Any, terms: list[Term], rows: Any) -> list[Term]:
        return [
            term
            for branch, positions, selected in branches(step, rows)
            for term in self.through(pipeline_steps(branch), [terms[position] for position in positions], selected)[0]
        ]


def branches(transformer: Any, rows: Any) -> Iterator[tuple[Any, Array, Any]]:
    """Yield each branch of a ColumnTransformer that gives any output, with its columns' positions and values."""
    is_frame = isinstance(rows, pd.DataFrame)
    for name, branch, columns in transformer.transformers_:
        if transformer.output_indices_[name].start != transformer.output_indices_[name].stop:
            positions = positions_of(columns, list(rows.columns) if is_frame else list(range(rows.shape[1])))
            yield branch, np.ravel(positions), rows.iloc[:, positions] if is_frame else rows[:, positions]


def positions_of(columns: Any, names: list[Any]) -> Any:
    """Resolve any of the ways in which a ColumnTransformer names its columns."""
    numbers = pd.Series(range(len(names)), index=names)
    key: Any = columns if isinstance(columns, slice | str | int) else np.asarray(list(columns))
    if isinstance(key, slice):
        sample = key.start or key.stop
    else:
        sample = np.ravel(key)[0]
    if isinstance(sample, str):
        found = numbers.loc[key]
    else:
        found = numbers.iloc[key]
    if isinstance(found, pd.Series):
        return found.to_numpy()
    return int(found)


def _by_name(terms: dict[str, Term], outputs: list[str]) -> list[Term]:
    """An indicator's name begins with its column's, and the first of each column is free."""
    result, coded = [], set()
    for name in outputs:
        source = max((each for each in terms if str(name).startswith(f"{each}_")), key=len, default=None)
        if name in terms:
            result.append(terms[name])
        elif source is None:
            result.append(Term(frozenset().union(*(term.sources for term in terms.values()))))
        else:
            result.append(Term(terms[source].sources, int(source in coded or source in outputs)))
            coded.add(source)
    return result


def _expanded(step: Any, terms: list[Term], width: int) -> list[Term]:
    kind = type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""
    if kind == "OneHotEncoder":
        return _indicators(step, terms)
    if kind == "OrdinalEncoder":
        return [Term(term.sources) for term in terms]
    if kind == "PolynomialFeatures":
        factors = [[terms[position] for position in np.flatnonzero(powers)] for powers in step.powers_]
        return [_product(each) for each in factors]
    if kind == "KBinsDiscretizer" and step.encode != "ordinal":
        return [each for term, bins in zip(terms, step.n_bins_, strict=True) for each in _basis(term, bins, free=1)]
    if kind == "SplineTransformer":
        return [each for term in terms for each in _basis(term, width // len(terms), free=int(step.include_bias))]
    if hasattr(step, "build_analyzer"):
        return [Term(terms[0].sources)] * width
    if width == len(terms):
        return terms
    if getattr(step, "indicator_", None) is not None and width == len(terms) + len(step.indicator_.features_):
        return terms + [Term(terms[position].sources) for position in step.indicator_.features_]
    return [Term(frozenset().union(*(term.sources for term in terms)))] * width


def _indicators(encoder: Any, terms: list[Term]) -> list[Term]:
    tags = [f"{position}|" for position in range(len(terms))]
    unnamed = _without_names(encoder)
    widths = Counter(name.split("|")[0] for name in unnamed.get_feature_names_out(tags))
    if encoder.drop_idx_ is None:
        dropped = [None] * len(terms)
    else:
        dropped = encoder.drop_idx_
    return [
        each
        for position, term in enumerate(terms)
        for each in _basis(term, widths[str(position)], free=int(dropped[position] is None))
    ]


def _without_names(encoder: Any) -> Any:
    unnamed = object.__new__(type(encoder))
    vars(unnamed).update({key: value for key, value in vars(encoder).items() if key != "feature_names_in_"})
    return unnamed


def _basis(term: Term, width: int, *, free: int) -> list[Term]:
    return [Term(term.sources, 0 if position < free else 1) for position in range(width)]


def _product(factors: list[Term]) -> Term:
    is_paid = bool(factors) and all(factor.cost for factor in factors)
    return Term(frozenset().union(*(factor.sources for factor in factors)), int(is_paid))
