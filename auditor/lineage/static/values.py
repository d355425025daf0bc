"""What the reader knows about a value: which rows it holds, and what was learned on the way to it."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from auditor.lineage.static.rows import Cut, Rows, united
from auditor.record import Location

UNKNOWN: Any = object()
MAX_ITEMS = 500
UNNAMED = "?"  # opens the origin of columns whose names are not known
WHOLE_TABLE = "#"  # opens the origin of a table from which no column has been picked
EVERY_COLUMN = "*"  # what a transform relates if it mixes all the columns of a table
COPYING = "copying or redrawing"
MISFITS = "dropping misfits"
BEST_SPLIT = "the best split"
EARLY_STOP = "early stopping"

TaintKind = Literal["statistic", "preprocessing", "selection", "resampling", "score", "ranking", "tuning", "unseen"]
Kind = Literal["plain", "data", "summary", "object"]


class Taint(NamedTuple):
    """Something learned from rows. It travels with every value that depends on it."""

    kind: TaintKind
    what: str
    rows: Rows
    location: Location
    uses_outcome: bool = False
    relates: frozenset[str] = frozenset()  # columns set against others; one of them may prove to be the outcome
    order: int = 0
    among: frozenset[int] = frozenset()  # by `order`: the scores that a choice compared, or the fits behind a score


Taints = frozenset[Taint]


class Fit(NamedTuple):
    rows: Rows
    taints: Taints
    outcome: frozenset[str]
    location: Location
    choice: Taint | None = None
    order: int = 0
    classes: frozenset[str] = frozenset()  # of the estimator and its steps
    columns: frozenset[str] = frozenset()  # empty unless all are named
    has_every_column: bool = False  # of the table as it was loaded, and so the outcome too


class Trial(NamedTuple):
    """A fitted model applied to some rows."""

    rows: Rows
    taints: Taints
    fit: Fit
    is_cross_validated: bool = False
    is_nested: bool = False


@dataclass(eq=False)
class Scope:
    parent: "Scope | None" = None
    variables: dict[str, "Value"] = field(default_factory=dict)
    outer_names: set[str] = field(default_factory=set)

    def owner(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope and name not in scope.variables:
            scope = scope.parent
        return scope


class Function(NamedTuple):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    cell: int | None
    receiver: "Value | None" = None


@dataclass(eq=False)
class Value:
    """Mutable, so that a change made in place is seen through every name for the same object."""

    kind: Kind = "plain"
    constant: Any = UNKNOWN
    name: str = ""  # the dotted name of something imported, or the class of an object
    rows: Rows = frozenset()
    taints: Taints = frozenset()
    origins: frozenset[str] = frozenset()  # the columns it was made from
    columns: dict[str, "Value"] = field(default_factory=dict)  # those written since the table was loaded
    pieces: tuple[Rows, ...] = ()  # the tables that were stacked to make it
    mask: Cut | None = None
    grouped_by: frozenset[str] | None = None
    is_structural: bool = False  # about gaps or neighbours, so that a statistic of it learns nothing
    is_product: bool = False  # of different columns, so that its sum relates them
    is_folds: bool = False
    lacks_columns: bool = False  # some were dropped since the table was loaded
    trials: frozenset[Trial] = frozenset()
    is_compared: bool = False  # predictions set against the truth
    items: list["Value"] | None = None
    entries: dict[Any, "Value"] | None = None
    element: "Value | None" = None  # a typical item, where the items are not known one by one
    members: dict[str, "Value"] = field(default_factory=dict)
    steps: tuple["Value", ...] = ()
    fit: Fit | None = None
    function: Function | None = None
    is_class: bool = False
    is_foreign: bool = False  # an object of a class that neither the script nor a familiar library defines

    @property
    def is_known(self) -> bool:
        return self.constant is not UNKNOWN

    @property
    def contents(self) -> list["Value"]:
        return [*(self.items or ()), *(self.entries or {}).values(), *([self.element] if self.element else [])]

    def copy_with(self, **changes: Any) -> "Value":
        fresh: dict[str, Any] = {
            "columns": dict(self.columns),
            "items": None if self.items is None else list(self.items),
            "entries": None if self.entries is None else dict(self.entries),
        }
        return replace(self, **(fresh | changes))

    def with_taints(self, taints: Iterable[Taint]) -> "Value":
        return self.copy_with(taints=self.taints.union(taints), constant=UNKNOWN)

    def become(self, other: "Value") -> None:
        vars(self).update(vars(other.copy_with()))

    def all_taints(self, without: frozenset[str] = frozenset()) -> Taints:
        return self.taints.union(*(each.taints for name, each in self.columns.items() if name not in without))


def leaves(values: Iterable[Value]) -> Iterator[Value]:
    """Yield the values and all that they contain, each once, since a list may hold itself."""
    waiting, seen = list(values)[::-1], set()
    while waiting:
        value = waiting.pop()
        if value not in seen:
            seen.add(value)
            yield value
            waiting += value.contents[::-1]


def taints_in(*values: Value) -> Taints:
    return frozenset().union(*(leaf.all_taints() for leaf in leaves(values)))


def of_kind(taints: Iterable[Taint], *kinds: TaintKind) -> Taints:
    return frozenset(taint for taint in taints if taint.kind in kinds)


def is_whole_table(value: Value) -> bool:
    return any(name.startswith(WHOLE_TABLE) for name in value.origins)


def texts_in(*values: Value) -> frozenset[str]:
    return frozenset(leaf.constant for leaf in leaves(values) if isinstance(leaf.constant, str))


def combine(*values: Value) -> Value:
    """Return what an unknown operation on these values gives."""
    found = list(leaves(values))
    tables = [each for each in found if each.kind == "data"]
    main = tables or [each for each in found if each.kind == "summary"]
    columns: dict[str, Value] = {}
    for each in main:
        for name, column in each.columns.items():
            if name in columns:
                columns[name] = column.with_taints(columns[name].taints)
            else:
                columns[name] = column
    return Value(
        main[0].kind if main else "plain",
        rows=united(each.rows for each in tables),
        taints=frozenset().union(*(each.taints for each in found)),
        origins=frozenset().union(*(each.origins for each in main)),
        columns=columns,
        pieces=tables[0].pieces if tables else (),
        is_structural=bool(tables) and all(each.is_structural for each in tables),
        trials=frozenset().union(*(each.trials for each in found)),
        is_compared=any(each.is_compared for each in found),
        lacks_columns=any(each.lacks_columns for each in tables),
    )


def join(*values: Value, depth: int = 3) -> Value:
    """Return a value that stands for any one of these."""
    options = [each for each in dict.fromkeys(values) if each.constant is not None or each.taints] or [*values[:1]]
    if len(options) <= 1:
        if options:
            return options[0]
        return Value()
    first = options[0]
    own = frozenset().union(*(each.taints for each in options))
    if all(each.is_known and each.constant == first.constant for each in options):
        return first
    if objects := [each for each in options if each.kind == "object" or each.function]:
        return next((each for each in reversed(objects) if each.fit), objects[-1]).with_taints(own)
    if depth and first.items and all(len(each.items or ()) == len(first.items) for each in options):
        places = zip(*(each.items or () for each in options), strict=True)
        return Value(items=[join(*place, depth=depth - 1) for place in places], taints=own)
    if depth and all(each.entries for each in options):
        tables = [each.entries or {} for each in options]
        keys = dict.fromkeys(key for table in tables for key in table)
        merged = {key: join(*(table[key] for table in tables if key in table), depth=depth - 1) for key in keys}
        return Value(entries=merged, taints=own)
    if depth and any(each.contents for each in options) and all(each.kind == "plain" for each in options):
        inside = [item for each in options for item in each.contents]
        return Value(element=join(*inside, depth=depth - 1), taints=own)
    return combine(*options)


def under(value: Value, conditions: Taints) -> Value:
    """Return the value as one that depends on the conditions under which it was computed."""
    if value.kind in ("data", "object") or any(each.fit for each in value.contents):
        conditions = of_kind(conditions, "tuning")
    # What is computed from all of the compared scores, such as their difference, picks none of them.
    held = {taint.order for taint in of_kind(value.taints, "score")}
    conditions = frozenset(taint for taint in conditions if not (taint.among and taint.among <= held))
    if conditions:
        return value.with_taints(conditions)
    return value


def any_item(container: Value) -> Value:
    if not container.contents:
        return container.copy_with(constant=UNKNOWN, items=None, entries=None)
    return taken_from(container, join(*container.contents))


def taken_from(container: Value, item: Value) -> Value:
    if container.taints:
        return item.with_taints(container.taints)
    return item


def add_item(container: Value, item: Value) -> None:
    if container.items is not None and len(container.items) < MAX_ITEMS:
        container.items.append(item)
    else:
        container.element = join(*([container.element] if container.element else []), item)
