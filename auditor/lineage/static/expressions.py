"""Following expressions."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from auditor.lineage.static import estimators, indexing, operators, tables
from auditor.lineage.static.indexing import Key
from auditor.lineage.static.state import AnalysisState, OutOfStepsError
from auditor.lineage.static.values import (
    MAX_ITEMS,
    Function,
    Scope,
    Taints,
    Value,
    any_item,
    combine,
    join,
    of_kind,
    taints_in,
    taken_from,
    under,
)
from auditor.lineage.vocabulary import ROW_INDEXERS
from auditor.record import Location

MAX_STEPS = 400_000
_MAX_TURNS = 12
_MAX_NESTED_TURNS = 200


class Expressions(ABC):
    def __init__(self, file: str) -> None:
        self.file = file
        self.cell: int | None = None
        self.state = AnalysisState()
        self.scope = Scope()
        self.conditions: Taints = frozenset()  # what decides whether the present statement runs
        self._steps = 0
        self._turns = 1

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def call(self, node: ast.Call) -> Value: ...

    def location(self, node: ast.expr | ast.stmt) -> Location:
        return Location(self.file, node.lineno, self.cell)

    def spend_step(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise OutOfStepsError

    @contextmanager
    def setting(self, **state: object) -> Iterator[None]:
        before = {name: getattr(self, name) for name in state}
        vars(self).update(state)
        try:
            yield
        finally:
            vars(self).update(before)

    def evaluate(self, node: ast.expr) -> Value:
        value = self._evaluate(node)
        # Charging for size bounds the work on values that grow with every statement.
        self.spend_step(1 + (len(value.taints) + len(value.trials) + len(value.columns) + len(value.contents)) // 50)
        return value

    def _evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant():
                return Value(constant=node.value)
            case ast.Name():
                owner = self.scope.owner(node.id)
                if owner:
                    return owner.variables[node.id]
                return Value(name=node.id)
            case ast.Attribute():
                return self.attribute(self.evaluate(node.value), node.attr)
            case ast.Subscript():
                base, keys, rows_first = self.subscript(node)
                return indexing.read(base, keys, rows_first=rows_first)
            case ast.Call():
                return self.call(node)
            case ast.List() | ast.Tuple() | ast.Set():
                items = self.spread(node.elts)
                if len(items) <= MAX_ITEMS:
                    return Value(items=items)
                return Value(element=join(*items))
            case ast.Dict():
                return self._dictionary(node)
            case ast.BinOp():
                left, right = self.evaluate(node.left), self.evaluate(node.right)
                return operators.operate(node.op, left, right, self.state, self.location(node))
            case ast.Compare():
                left, right = self.evaluate(node.left), self.evaluate(node.comparators[0])
                return operators.compare(node.ops[0], left, right, self.state, self.location(node))
            case ast.UnaryOp():
                return operators.negate(node.op, self.evaluate(node.operand))
            case ast.BoolOp():
                return operators.connect(node.op, [self.evaluate(each) for each in node.values])
            case ast.IfExp():
                truth, taints = self.condition(node.test)
                if truth is None:
                    branches = [node.body, node.orelse]
                else:
                    branches = [node.body if truth else node.orelse]
                deciding = frozenset() if is_message(node.body) else taints
                return join(*(under(self.evaluate(branch), deciding) for branch in branches))
            case ast.Lambda():
                return Value(function=Function(node, self.scope, self.cell))
            case ast.NamedExpr():
                self.assign(node.target, value := self.evaluate(node.value))
                return value
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
        return combine(*(self.evaluate(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)))

    def spread(self, nodes: list[ast.expr]) -> list[Value]:
        values = []
        for node in nodes:
            value = self.evaluate(node.value if isinstance(node, ast.Starred) else node)
            is_starred = isinstance(node, ast.Starred)
            values += [taken_from(value, each) for each in value.items or [any_item(value)]] if is_starred else [value]
        return values

    def attribute(self, owner: Value, name: str) -> Value:
        if name in owner.members:
            member = owner.members[name]
            is_method = member.function and not owner.is_class and not _is_static(member.function)
            if is_method and member.function:
                return Value(function=member.function._replace(receiver=owner))
            return member
        if owner.kind == "object":
            return estimators.attribute(owner, name, self.state)
        if owner.name:
            return Value(name=f"{owner.name}.{name}")
        return tables.attribute(owner, name)

    def subscript(self, node: ast.Subscript) -> tuple[Value, list[Key], bool]:
        base = self.evaluate(node.value)
        if isinstance(node.slice, ast.Tuple) and node.slice.elts:
            axes = node.slice.elts
        else:
            axes = [node.slice]
        keys = [self._key(axis) for axis in axes]
        if base.name.endswith((".c_", ".r_")):  # numpy's joining by subscript
            return combine(*(key.value for key in keys)), [Key(Value(), bounds=(None, None))], False
        if base.name and base.kind == "plain":  # a table that is defined out of sight
            base = self.state.new_source(base.name)
        return base, keys, isinstance(node.value, ast.Attribute) and node.value.attr in ROW_INDEXERS

    def _key(self, node: ast.expr) -> Key:
        if isinstance(node, ast.Slice):
            start, stop = (self._key(bound) if bound else None for bound in (node.lower, node.upper))
            return Key(Value(), ast.dump(node), (start, stop))
        names = [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]
        variables = tuple(owner.variables[name] for name in names if (owner := self.scope.owner(name)))
        return Key(self.evaluate(node), ast.dump(node), variables=variables)

    def _dictionary(self, node: ast.Dict) -> Value:
        result = Value(entries={})
        for key, item in zip(node.keys, node.values, strict=True):
            value = self.evaluate(item)
            if key:
                indexing.write(result, [Key(self.evaluate(key))], value)
            else:
                result.entries = (result.entries or {}) | (value.entries or {})
                result.taints |= value.taints
        return result

    def condition(self, node: ast.expr, *, ends_a_loop: bool = False) -> tuple[bool | None, Taints]:
        """Return whether the test holds, if that is known, and what was learned to decide it."""
        test = self.evaluate(node)
        if test.is_compared:  # counting the right answers one by one
            self.state.score(test, self.location(node))
        if test.kind != "object" and not test.mask:
            taints = taints_in(test)
        else:
            taints = of_kind(test.taints, "ranking")
        taints = indexing.winner(Value(taints=taints)).taints
        if ends_a_loop:  # trying again until a score is good enough chooses among the tries
            self.state.reported |= self.state.choice(taints, self.location(node), least=1)
        return bool(test.constant) if test.is_known else None, of_kind(taints, "statistic", "selection", "tuning")

    def turns(self, iterable: Value) -> Iterator[Value]:
        """Yield the items to follow a loop with. Two turns show what one hands to the next; folds are all alike."""
        items = iterable.items
        if iterable.entries and not iterable.element:
            items = [Value(constant=key) for key in iterable.entries]
        if items and not iterable.element:
            is_too_many = len(items) > _MAX_TURNS
            turns = [taken_from(iterable, each) for each in (items[: _MAX_TURNS - 1] if is_too_many else items)]
            turns += [join(*items[_MAX_TURNS - 1 :])] if is_too_many else []
        else:
            if iterable.entries is not None:
                typical = Value(taints=iterable.taints)
            else:
                typical = any_item(iterable)
            if iterable.is_folds or self.state.holds_a_fold(typical):
                turns = [typical]
            else:
                turns = [typical, typical.copy_with()]
        if self._turns * len(turns) > _MAX_NESTED_TURNS:
            turns = [join(*turns)]
        outer, began = self._turns, self.state.turn_began
        for turn in turns:
            self._turns, self.state.turn_began = outer * len(turns), self.state.tick()
            yield turn
        self._turns, self.state.turn_began = outer, began

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
        made: list[Value] = []
        deciding: set[Any] = set()

        def follow(clauses: list[ast.comprehension]) -> None:
            if not clauses:
                if isinstance(node, ast.DictComp):
                    deciding.update(taints_in(self.evaluate(node.key)))
                item = self.evaluate(node.value if isinstance(node, ast.DictComp) else node.elt)
                made.append(self.state.collected(item))
                return
            for item in self.turns(self.evaluate(clauses[0].iter)):
                self.assign(clauses[0].target, item)
                tests = [self.condition(test) for test in clauses[0].ifs]
                deciding.update(*(taints for _, taints in tests))
                if all(truth is not False for truth, _ in tests):
                    follow(clauses[1:])

        with self.setting(scope=Scope(self.scope)):
            follow(node.generators)
        if isinstance(node, ast.DictComp):
            return Value(entries={}, element=join(*made), taints=frozenset(deciding))
        is_tables = all(each.kind in ("data", "object") for each in made) and len({each.rows for each in made}) > 1
        if is_tables:
            return Value(items=made, taints=frozenset(deciding))
        return Value(element=join(*made), taints=frozenset(deciding))


def is_message(node: ast.expr) -> bool:
    """Text that says how two scores compare is a remark on them, not a choice between them."""
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _is_static(function: Function) -> bool:
    decorators = getattr(function.node, "decorator_list", ())
    return any(isinstance(each, ast.Name) and each.id == "staticmethod" for each in decorators)
