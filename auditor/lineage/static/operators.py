"""Arithmetic and comparisons."""

import ast
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from auditor.lineage.static import reductions
from auditor.lineage.static.rows import Cut, overlap, shared_cuts
from auditor.lineage.static.state import AnalysisState, Call
from auditor.lineage.static.values import MAX_ITEMS, Value, combine, join, of_kind
from auditor.record import Location

_FOLDS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
}


def operate(operation: ast.AST, left: Value, right: Value, state: AnalysisState, location: Location) -> Value:
    if type(operation) in _FOLDS and _can_fold(operation, left) and _can_fold(operation, right):
        with suppress(ArithmeticError, TypeError):
            return Value(constant=_FOLDS[type(operation)](left.constant, right.constant))
    if isinstance(operation, ast.Add | ast.Mult) and left.items is not None:
        if isinstance(operation, ast.Add):
            more = right.items
        else:
            more = left.items
        if more is not None:
            items = (left.items + more)[:MAX_ITEMS]
            return Value(items=items, element=left.element or right.element, taints=left.taints | right.taints)
    result = combine(left, right)
    for cut_side, other in ((left, right), (right, left)):
        # Noise, or another table that was never divided, adds no rows to a part that was picked out.
        if shared_cuts(cut_side.rows) and not shared_cuts(other.rows) and not overlap(cut_side.rows, other.rows):
            result.rows = cut_side.rows
    truth = right if left.trials else left
    result.is_compared |= bool(result.trials and truth.rows and not truth.trials)
    if left.mask and right.mask:
        result.mask = Cut(
            state.tick(),
            True,
            by=left.mask.by | right.mask.by,
            reads=left.mask.reads | right.mask.reads,
            drops_misfits=left.mask.drops_misfits or right.mask.drops_misfits,
            location=location,
        )
    elif left.origins != right.origins and overlap(left.rows, right.rows) and not result.trials:
        if isinstance(operation, ast.MatMult):
            return reductions.association([result], Call("an inner product", [], {}, location, state))
        result.is_product = isinstance(operation, ast.Mult)
    return result


def compare(operation: ast.cmpop, left: Value, right: Value, state: AnalysisState, location: Location) -> Value:
    if isinstance(operation, ast.Is | ast.IsNot) and right.constant is None and not left.is_known:
        is_something = left.kind == "object" or left.taints or left.contents or any(part.cuts for part in left.rows)
        if is_something:
            return Value(constant=isinstance(operation, ast.IsNot))
        return Value()
    result = operate(operation, left, right, state, location)
    if of_kind(left.taints, "score") and of_kind(right.taints, "score"):
        # Setting one score against another chooses nothing until the answer decides something.
        result.taints |= {each._replace(kind="ranking") for each in state.choice(result.taints, location)}
    if result.kind == "data":
        if isinstance(operation, ast.Eq):
            by = left.origins
        else:
            by = frozenset[str]()
        result.mask = mask_on(result, state, location)._replace(by=by)
    return result


def mask_on(values: Value, state: AnalysisState, location: Location) -> Cut:
    """Return the cut that a test of these values makes."""
    if values.is_structural:
        reads = frozenset[str]()
    else:
        reads = values.origins
    return Cut(state.tick(), True, reads=reads, drops_misfits=values.is_compared, location=location)


def negate(operation: ast.unaryop, value: Value) -> Value:
    if isinstance(operation, ast.Not) and value.is_known:
        return Value(constant=not value.constant)
    if isinstance(operation, ast.USub) and isinstance(value.constant, int | float):
        return Value(constant=-value.constant)
    if value.mask:
        return value.copy_with(mask=value.mask.other_side())
    return combine(value)


def connect(operation: ast.boolop, values: list[Value]) -> Value:
    stops_at = isinstance(operation, ast.Or)
    for place, value in enumerate(values):
        if not value.is_known:
            undecided = [each for each in values[place:] if not each.is_known or bool(each.constant) == stops_at]
            return join(*undecided)
        if bool(value.constant) == stops_at:
            return value
    return values[-1]


def _can_fold(operation: ast.AST, value: Value) -> bool:
    """Fold only what stays small, so that a script cannot make the reader build a huge number or string."""
    if isinstance(operation, ast.cmpop):
        return value.is_known
    if isinstance(value.constant, str):
        return isinstance(operation, ast.Add) and len(value.constant) < 200
    return isinstance(value.constant, int | float) and abs(value.constant) < 1e12
