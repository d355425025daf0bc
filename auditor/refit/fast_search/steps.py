"""Fitting one step of a model, and passing the rows on as a pipeline would."""

from dataclasses import dataclass, field
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.feature_selection import SelectKBest, SelectPercentile
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR

from auditor.estimators.calls import call_model, own_copy
from auditor.estimators.introspection import is_sampler, is_skipped
from auditor.refit.fast_search.forest_template import FORESTS, use_quick_template
from auditor.refit.fast_search.row_view import Positions, RowView, gives_frames, reads_values_only
from auditor.stats.types import Array

# Seeding a new generator is a tenth of a small fit, so fits that no seed can change are handed this one.
_IDLE_GENERATOR = np.random.RandomState(0)
_MAX_CELLS_TO_COPY = 500_000  # below this, a copy is quicker than asking whether one is needed


@dataclass(frozen=True)
class Rows:
    train: Any
    labels: Array
    test: Any
    column_scores: dict[str, Any] = field(default_factory=dict)  # by the function that gave them

    def for_step(self, step: Any, columns: Positions = None) -> "Rows":
        """Return the rows in the quickest form that this step takes, in a copy that it may change."""
        if isinstance(self.train, np.ndarray) and self.train.size > _MAX_CELLS_TO_COPY and _leaves_its_input(step):
            return Rows(self.train, self.labels, self.test)
        if not isinstance(self.train, RowView):
            return Rows(own_copy(self.train), self.labels, own_copy(self.test))
        if reads_values_only(step):
            read = RowView.values
        else:
            read = RowView.frame
        return Rows(read(self.train, columns), self.labels, read(self.test, columns))


@dataclass(frozen=True)
class Fitted:
    """A model's last step, and the test rows as it takes them."""

    model: Any
    test: Any


def fit_last(model: Any, rows: Rows) -> Fitted:
    rows = rows.for_step(model)
    if _ignores_its_seed(model):
        model.random_state = _IDLE_GENERATOR
    if type(model) in FORESTS:
        use_quick_template(model)
    call_model(model.fit, rows.train, rows.labels)
    return Fitted(model, rows.test)


def _leaves_its_input(step: Any) -> bool:
    """scikit-learn's own estimators work in place only when a setting such as `copy` or `copy_X` lets them."""
    if is_skipped(step) or not reads_values_only(step):
        return False
    return all(value is True for name, value in step.get_params().items() if name.split("__")[-1].startswith("copy"))


def _ignores_its_seed(model: Any) -> bool:
    if type(model) is LogisticRegression:
        return model.solver in ("lbfgs", "newton-cg", "newton-cholesky")
    return type(model) in (SVC, SVR) and model.probability is not True


def pass_through(step: Any, rows: Rows) -> Rows:
    """Fit an unfitted transformer or sampler, in place, on the training rows."""
    if is_skipped(step):
        return rows
    if type(step) is Pipeline:
        for _, inner in step.steps:
            rows = pass_through(inner, rows)
        return rows
    if isinstance(rows.train, RowView) and (branches := _branches(step, rows.train)):
        outputs = [pass_through(branch, rows.for_step(branch, columns)) for branch, columns in branches]
        return _side_by_side(outputs, step.sparse_threshold)
    if type(step) in (SelectKBest, SelectPercentile) and isinstance(step.score_func, FunctionType | partial):
        step.score_func = partial(_scored_once, step.score_func, rows.column_scores)
    rows = rows.for_step(step)
    if is_sampler(step):
        train, labels = call_model(step.fit_resample, rows.train, rows.labels)
        return Rows(train, labels, rows.test)
    if hasattr(step, "fit_transform"):
        train = call_model(step.fit_transform, rows.train, rows.labels)
    else:
        train = call_model(call_model(step.fit, rows.train, rows.labels).transform, rows.train)
    return Rows(train, rows.labels, call_model(step.transform, rows.test))


def _scored_once(function: Any, known: dict[str, Any], features: Any, labels: Array) -> Any:
    """The columns' scores are the same however many of them are kept."""
    if repr(function) not in known:
        known[repr(function)] = function(features, labels)
    return known[repr(function)]


def _branches(step: Any, view: RowView) -> list[tuple[Any, tuple[int, ...]]]:
    """Return a ColumnTransformer's parts with their columns, or none if it must be run as it is."""
    if type(step) is not ColumnTransformer or step.transformer_weights or gives_frames(step):
        return []
    branches = []
    for _, branch, columns in step.transformers:
        if (positions := _positions(columns, view)) is None:
            return []
        branches.append((branch, positions))
    named = {position for _, positions in branches for position in positions}
    branches.append((step.remainder, tuple(each for each in range(view.shape[1]) if each not in named)))
    return [(branch, positions) for branch, positions in branches if positions and branch != "drop"]


def _positions(columns: Any, view: RowView) -> tuple[int, ...] | None:
    if type(columns) is make_column_selector:
        columns = call_model(columns, view.table)
    if callable(columns) or np.ndim(columns) != 1:
        return None
    if all(isinstance(each, str) for each in columns):
        return tuple(view.places[each] for each in columns)
    is_counted = all(type(each) is not bool and isinstance(each, int | np.integer) for each in columns)
    if is_counted:
        return tuple(range(view.shape[1])[each] for each in columns)
    return None


def _side_by_side(outputs: list[Rows], sparse_threshold: float) -> Rows:
    """Join the parts' outputs, which stay sparse if few enough of the training cells are filled."""
    trains, tests = [each.train for each in outputs], [each.test for each in outputs]
    filled = sum(each.nnz if _is_sparse(each) else np.prod(each.shape) for each in trains)
    cells = sum(np.prod(each.shape) for each in trains)
    is_sparse = any(map(_is_sparse, trains)) and filled / cells < sparse_threshold

    def joined(pieces: list[Any]) -> Any:
        if is_sparse:
            return sparse.hstack([each if _is_sparse(each) else _as_numbers(each) for each in pieces]).tocsr()
        return np.hstack([each.toarray() if _is_sparse(each) else each for each in pieces])

    return Rows(joined(trains), outputs[0].labels, joined(tests))


def _is_sparse(piece: Any) -> bool:
    return sparse.issparse(piece)


def _as_numbers(piece: Any) -> Any:
    values = np.asarray(piece)
    if values.dtype == object:
        return values.astype(float)
    return values
