"""Following statements. Both branches of an undecided test are followed, and their results merged."""

import ast

from auditor.lineage.static import indexing, operators
from auditor.lineage.static.calls import Calls
from auditor.lineage.static.expressions import is_message
from auditor.lineage.static.indexing import Key
from auditor.lineage.static.rows import Unseen
from auditor.lineage.static.values import (
    Function,
    Scope,
    Taint,
    Taints,
    Value,
    any_item,
    is_whole_table,
    join,
    taken_from,
    under,
)
from auditor.lineage.vocabulary import FAMILIAR_MODULES, PLOTTING


def _adds_to_itself(target: ast.expr, value: ast.expr) -> bool:
    if not isinstance(target, ast.Subscript) or not isinstance(target.value, ast.Name):
        return False
    return any(isinstance(node, ast.Name) and node.id == target.value.id for node in ast.walk(value))


class Interpreter(Calls):
    def __init__(self, file: str) -> None:
        super().__init__(file)
        self.defined: dict[ast.AST, Function] = {}

    def run(self, body: list[ast.stmt]) -> bool:
        """Return whether control reaches the end of the body."""
        return all(self._execute(statement) for statement in body)

    def display(self, node: ast.expr) -> None:
        """Follow the expression that ends a notebook's cell, whose value the reader sees."""
        value = self.evaluate(node)
        if value.kind != "object":
            self.state.report(value)

    def _execute(self, node: ast.stmt) -> bool:
        self.spend_step()
        match node:
            case ast.Expr(value=ast.Yield(value=ast.expr() as item)):
                self.returned.append(Value(element=self.evaluate(item)))
            case ast.Expr():
                self.evaluate(node.value)
            case ast.Assign():
                value = self.evaluate(node.value)
                with self.setting(conditions=frozenset() if is_message(node.value) else self.conditions):
                    for target in node.targets:
                        self.assign(target, value, is_tally=_adds_to_itself(target, node.value))
            case ast.AnnAssign(value=ast.expr() as given):
                self.assign(node.target, self.evaluate(given))
            case ast.AugAssign():
                self._augment(node)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.defined[node] = Function(node, self.scope, self.cell)
                self.scope.variables[node.name] = Value(function=self.defined[node])
            case ast.ClassDef():
                self._define_class(node)
            case ast.Return():
                self.returned.append(
                    under(self.evaluate(node.value), self.conditions) if node.value else Value(constant=None)
                )
                return False
            case ast.Break() | ast.Continue() | ast.Raise():
                return False
            case ast.If():
                return self._branch(node)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.With() | ast.AsyncWith():
                for entered in node.items:
                    self.assign(entered.optional_vars or ast.Constant(None), self.evaluate(entered.context_expr))
                return self.run(node.body)
            case ast.Try() | ast.TryStar():
                goes_on = self.run(node.body + node.orelse)
                return self.run(node.finalbody) and (goes_on or bool(node.handlers))
            case ast.Match():
                return self._merge([*(case.body for case in node.cases), []], frozenset())
            case ast.Global() | ast.Nonlocal():
                self.scope.outer_names.update(node.names)
            case ast.Delete():
                for deleted in node.targets:
                    self._delete(deleted)
        return True

    def assign(self, target: ast.expr, value: Value, *, is_tally: bool = False) -> None:
        match target:
            case ast.Name():
                scope = self.scope
                while target.id in scope.outer_names and scope.parent:
                    scope = scope.parent.owner(target.id) or scope.parent
                scope.variables[target.id] = under(value, self.conditions)
            case ast.Tuple() | ast.List():
                for each, item in zip(target.elts, self._unpack(value, len(target.elts)), strict=True):
                    self.assign(each.value if isinstance(each, ast.Starred) else each, item)
            case ast.Subscript():
                base, keys, rows_first = self.subscript(target)
                if is_tally and base.kind == "plain":
                    value = value.with_taints(self._tally(keys[0].value, value, target))
                indexing.write(base, keys, under(value, self.conditions), rows_first=rows_first)
                if isinstance(target.value, ast.Subscript | ast.Attribute) and base.kind == "data" and not rows_first:
                    self.assign(target.value, base)
            case ast.Attribute():
                owner = self.evaluate(target.value)
                if owner.kind != "data":
                    owner.members = owner.members | {target.attr: under(value, self.conditions)}
                elif target.attr not in ("columns", "index", "values"):
                    indexing.write(owner, [Key(Value(constant=target.attr))], value)

    def _tally(self, key: Value, total: Value, target: ast.expr) -> list[Taint]:
        """`totals[category] += outcome` is a statistic by group, written out by hand."""
        if key.kind != "data" or total.kind != "data" or total.trials or total.origins <= key.origins:
            return []
        relates, where = key.origins | total.origins, self.location(target)
        return [Taint("statistic", "a total by group", key.rows, where, relates=relates, order=self.state.tick())]

    def _unpack(self, value: Value, count: int) -> list[Value]:
        if value.items and len(value.items) == count:
            return [taken_from(value, item) for item in value.items]
        is_as_loaded = is_whole_table(value) and not any(part.cuts for part in value.rows)
        if value.kind == "data" and is_as_loaded and not value.taints and value.grouped_by is None:
            # A loader's results may be the two sides of a split, so none is assumed to share rows with another.
            unseen = next((part.source for part in value.rows if isinstance(part.source, Unseen)), None)
            return [self.state.new_source(unseen and unseen._replace(number=self.state.tick())) for _ in range(count)]
        return [any_item(value) for _ in range(count)]

    def _augment(self, node: ast.AugAssign) -> None:
        before = self.evaluate(node.target)
        after = operators.operate(node.op, before, self.evaluate(node.value), self.state, self.location(node))
        if before.kind == "data" and isinstance(node.target, ast.Name):
            before.become(after)
        else:
            # A counter has no known value, since turns are not counted, and counting wins picks no winner.
            with self.setting(conditions=self.conditions if after.contents else frozenset()):
                self.assign(node.target, after.with_taints(()), is_tally=True)

    def _delete(self, target: ast.expr) -> None:
        if isinstance(target, ast.Subscript):
            base, keys, _ = self.subscript(target)
            base.become(indexing.without_columns(base, keys[0].value, self.conditions))

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        prefix = ""
        if isinstance(node, ast.ImportFrom):
            prefix = f"{node.module or ''}."
        for alias in node.names:
            if alias.name == "*" and prefix.partition(".")[0] not in FAMILIAR_MODULES | PLOTTING:
                self.state.has_unknown_names = True
            if alias.asname:
                name = alias.name
            else:
                name = alias.name.partition(".")[0]
            self.scope.variables[alias.asname or name] = Value(name=prefix + name)

    def _define_class(self, node: ast.ClassDef) -> None:
        members: dict[str, Value] = {}
        for base in reversed(node.bases):
            members |= self.evaluate(base).members
        with self.setting(scope=Scope(self.scope)):
            self.run(node.body)
            members |= self.scope.variables
        # Methods that are never called are followed on one shared instance.
        instance = Value("object", name=node.name, members=dict(members))
        for name in members:
            if (method := self.attribute(instance, name).function) and method.node in self.defined:
                self.defined[method.node] = method
        self.scope.variables[node.name] = Value(name=node.name, is_class=True, members=members)

    def _branch(self, node: ast.If) -> bool:
        truth, taints = self.condition(node.test, ends_a_loop=isinstance(node.body[-1], ast.Break))
        if truth is not None:
            return self.run(node.body if truth else node.orelse)
        return self._merge([node.body, node.orelse], taints)

    def _merge(self, bodies: list[list[ast.stmt]], taints: Taints) -> bool:
        before, going_on, leaving = self.scope.variables, [], []
        self.spend_step(len(before) // 50)
        for body in bodies:
            self.scope.variables = dict(before)
            with self.setting(conditions=self.conditions | taints):
                if self.run(body):
                    going_on.append(self.scope.variables)
                elif isinstance(body[-1], ast.Break | ast.Continue):
                    leaving.append(self.scope.variables)
        ends = going_on + leaving or [before]
        names = dict.fromkeys(name for end in ends for name in end)
        self.scope.variables = {name: join(*(end[name] for end in ends if name in end)) for name in names}
        if leaving:  # the rest of the loop's body runs only if the test allows
            self.conditions |= taints
        return bool(going_on)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        for item in self.turns(Value() if isinstance(node, ast.While) else self.evaluate(node.iter)):
            with self.setting(conditions=self.conditions):
                if isinstance(node, ast.While):
                    self.conditions |= self.condition(node.test, ends_a_loop=True)[1]
                else:
                    self.assign(node.target, item)
                self.run(node.body)
        self.run(node.orelse)
