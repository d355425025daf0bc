"""Expressions over a table's columns, such as an expert's rule. They are parsed and interpreted, never executed.

A missing value makes a comparison unknown, and `and`, `or` and `not` treat unknowns as SQL does.
"""

import ast
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.names import Lookup, fold
from auditor.privacy import column_suggestion, level_suggestion
from auditor.stats.types import Array

_LONGEST = 2000
_TOKEN = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|[^\W\d]\w*|&&?|\|\|?|[<>!=]=|<>|[~!=^≤≥≠\n]""")
_SPELLINGS = {"&": "and", "&&": "and", "|": "or", "||": "or", "~": "not", "!": "not", "=": "==", "<>": "!=", "^": "**"}
_SPELLINGS |= {"≤": "<=", "≥": ">=", "≠": "!=", "\n": "", "true": "True", "false": "False"}
_SPELLINGS |= {word: word for word in ("and", "or", "not", "in", "is")}
_MISSING = ("missing", "null", "none", "na", "nan", "isna", "isnull")
_OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power},
    **{ast.Gt: np.greater, ast.GtE: np.greater_equal, ast.Lt: np.less, ast.LtE: np.less_equal},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal, ast.Mod: np.mod},
}
_OF_ONE = {"abs": np.abs, "log": np.log, "exp": np.exp, "sqrt": np.sqrt}
_OF_MANY = {"min": np.minimum, "max": np.maximum}


@dataclass(frozen=True, eq=False)
class Evaluated:
    """One number for each row, or NaN where it is unknown. Yes is 1 and no is 0."""

    text: str
    values: Array
    is_yes_no: bool
    columns: tuple[str, ...]

    @property
    def fires(self) -> Array:
        return np.asarray(self.values == 1)


def evaluate(text: str, table: pd.DataFrame, *, checks_levels: bool = True) -> Evaluated:
    """`checks_levels` refuses a category that no row has, which in a whole table is a slip of the pen."""
    words: list[str] = []

    def respell(token: re.Match[str]) -> str:
        word = token[0]
        if word[0] in "'\"":
            return repr(word[1:-1])
        if word.lower() in _SPELLINGS:
            return f" {_SPELLINGS[word.lower()]} "
        if word[0] != "`" and (not word.isidentifier() or text[: token.start()][-1:].isdigit()):
            return word
        words.append(word.strip("`"))  # numbered, so that a column may be called anything, even a keyword
        return f" _{len(words) - 1} "

    try:
        if len(text) > _LONGEST:
            raise InputError(f"it is over {_LONGEST:,} characters long.")
        with warnings.catch_warnings(action="error"):
            tree = ast.parse(_TOKEN.sub(respell, text).strip(), mode="eval").body
        interpreter = _Interpreter(table, words, checks_levels)
        with np.errstate(all="ignore"):
            values = interpreter.number(tree)
        if not interpreter.used:
            raise InputError("it uses no column.")
    except (SyntaxError, RecursionError, MemoryError, OverflowError):
        raise InputError(f"Cannot read '{text[:80]}'. Write it as in: age > 60 and `blood sugar` >= 7.") from None
    except ValueError as error:
        raise InputError(f"Cannot use '{text[:80]}': {error}") from None
    values = np.where(np.isfinite(values), values, np.nan)
    return Evaluated(text, values, bool(np.isin(values[~np.isnan(values)], (0, 1)).all()), tuple(interpreter.used))


class _Interpreter:
    def __init__(self, table: pd.DataFrame, words: list[str], checks_levels: bool) -> None:
        self.table, self.words, self.checks_levels = table, words, checks_levels
        self.lookup = Lookup(table.columns)
        self.used: dict[str, None] = {}

    def number(self, node: ast.expr) -> Array:
        match node:
            case ast.Constant(value=int() | float() as value):
                return np.full(len(self.table), float(value))
            case ast.Name() | ast.Constant(value=str()):
                column = self._column(node)
                if _is_text(column):
                    raise InputError(f"column '{column.name}' holds text. Compare it with == or in.")
                return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return np.asarray(_OPERATORS[type(operator)](self.number(left), self.number(right)))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return self.number(operand) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.UnaryOp(ast.Not(), operand):
                return 1 - self._truth(operand)
            case ast.BoolOp(operator, operands):
                truths = [self._truth(each) for each in operands]
                if isinstance(operator, ast.And):
                    return _all(truths)
                return 1 - _all([1 - each for each in truths])
            case ast.Compare(first, operators, others):
                return _all(
                    [
                        self._compare(*pair, operator)
                        for operator, pair in zip(operators, pairwise([first, *others]), strict=True)
                    ]
                )
            case ast.Call(ast.Name() as function, arguments, []):
                return self._call(self._word(function).lower(), arguments)
        raise InputError("only columns, numbers, text, comparisons, arithmetic, and, or, not and in are allowed.")

    def _truth(self, node: ast.expr) -> Array:
        return np.asarray(np.abs(np.sign(self.number(node))))

    def _word(self, node: ast.expr) -> str:
        if isinstance(node, ast.Name) and re.fullmatch(r"_\d+", node.id) and int(node.id[1:]) < len(self.words):
            return self.words[int(node.id[1:])]
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return node.value
        return ""

    def _column(self, node: ast.expr) -> "pd.Series[Any]":
        if (name := self.lookup.find(self._word(node))) is None:
            raise InputError(
                f"there is no column '{self._word(node)}'. {column_suggestion(self._word(node), self.table)}"
            )
        self.used[name] = None
        return self.table[name]

    def _call(self, name: str, arguments: list[ast.expr]) -> Array:
        if name in _MISSING and len(arguments) == 1:
            return self._is_missing(arguments[0])
        if name in _OF_ONE and len(arguments) == 1:
            return np.asarray(_OF_ONE[name](self.number(arguments[0])))
        if name in _OF_MANY and arguments:
            return np.asarray(reduce(_OF_MANY[name], map(self.number, arguments)))
        raise InputError("the only functions are abs(x), log(x), exp(x), sqrt(x), missing(x), min(x, y) and max(x, y).")

    def _is_missing(self, node: ast.expr) -> Array:
        return np.asarray(self._column(node).isna() if self._word(node) else np.isnan(self.number(node)), dtype=float)

    def _compare(self, left: ast.expr, right: ast.expr, operator: ast.cmpop) -> Array:
        if isinstance(operator, ast.NotIn | ast.IsNot | ast.NotEq):
            positive = {ast.NotIn: ast.In, ast.IsNot: ast.Is, ast.NotEq: ast.Eq}[type(operator)]
            return 1 - self._compare(left, right, positive())
        if isinstance(operator, ast.Is):
            if self._word(right).lower() not in _MISSING:
                raise InputError("'is' takes only 'missing'. For a value, use ==.")
            return self._is_missing(left)
        if isinstance(operator, ast.In):
            if isinstance(right, ast.Tuple | ast.List | ast.Set):
                members = right.elts
            else:
                members = [right]
            return 1 - _all([1 - self._compare(left, each, ast.Eq()) for each in members] or [np.ones(len(self.table))])
        if isinstance(operator, ast.Eq) and self._word(left):
            if self.lookup.find(self._word(left)) is None and self.lookup.find(self._word(right)):
                left, right = right, left
            if _is_text(column := self._column(left)):
                return self._equals_text(column, right)
        first, second = self.number(left), self.number(right)
        return np.where(np.isnan(first) | np.isnan(second), np.nan, _OPERATORS[type(operator)](first, second))

    def _equals_text(self, column: "pd.Series[Any]", node: ast.expr) -> Array:
        wanted, levels = (
            str(node.value) if isinstance(node, ast.Constant) else self._word(node),
            column.dropna().unique(),
        )
        matching = [level for level in levels if fold(level) == fold(wanted)]
        if not matching and self.checks_levels:
            raise InputError(f"column '{column.name}' is never '{wanted}'. {level_suggestion(wanted, column)}")
        return np.where(column.isna(), np.nan, column.isin(matching))


def _is_text(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind not in "biuf" and not column.dropna().map(lambda each: isinstance(each, int | float)).all()


def _all(truths: list[Array]) -> Array:
    return np.where((np.array(truths) == 0).any(axis=0), 0.0, np.prod(truths, axis=0))
