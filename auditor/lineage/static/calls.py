"""Following calls: into the script's own functions and classes, or out to a library."""

import ast
from abc import abstractmethod
from dataclasses import replace

from auditor.lineage import vocabulary as words
from auditor.lineage.static import estimators, library
from auditor.lineage.static.expressions import Expressions
from auditor.lineage.static.rows import Parameter, united
from auditor.lineage.static.state import UNSEEN_KEYWORDS, Call
from auditor.lineage.static.values import (
    UNNAMED,
    Fit,
    Function,
    Scope,
    Value,
    combine,
    is_whole_table,
    join,
    of_kind,
    taints_in,
)
from auditor.record import Location

_CHANGE_A_LIST = ("append", "add", "extend", "insert", "remove", "discard", "pop", "update")
_APPLY_A_FUNCTION = ("apply", "map", "applymap", "transform", "agg", "aggregate", "assign")


class Calls(Expressions):
    def __init__(self, file: str) -> None:
        super().__init__(file)
        self.returned: list[Value] = []
        self.called: set[ast.AST] = set()
        self._stack: tuple[ast.AST, ...] = ()

    @abstractmethod
    def run(self, body: list[ast.stmt]) -> bool: ...

    def call(self, node: ast.Call) -> Value:
        if not isinstance(node.func, ast.Attribute):
            callee = self.evaluate(node.func)
            return self._apply(callee, self._arguments(node, callee.name.rpartition(".")[2]))
        receiver, name = self.evaluate(node.func.value), node.func.attr
        call = self._arguments(node, name)
        if name in receiver.members or (name == "fit_transform" and "transform" in receiver.members):
            return self._call_own_method(receiver, call)
        if receiver.name and receiver.kind == "plain" and name not in words.FITS | {"fit_transform"}:
            return self._apply(self.attribute(receiver, name), call)
        if call.positional and call.positional[0].function and name in ("pipe", "optimize"):
            return self._hand_over(receiver, call)
        self._apply_callbacks(receiver, call)
        result = library.call_method(receiver, call)
        if name in _CHANGE_A_LIST and receiver.kind == "plain":
            receiver.taints |= self.conditions
        if call.setting("inplace") is True:
            if isinstance(node.func.value, ast.Name):
                receiver.become(result)
            else:
                self.assign(node.func.value, result)
        return result

    def _arguments(self, node: ast.Call, name: str) -> Call:
        positional, keywords = self.spread(node.args), {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                keywords[keyword.arg] = value
            else:
                keywords |= {str(key): each for key, each in (value.entries or {}).items()}
                if value.entries is None or value.element or value.taints:
                    keywords[UNSEEN_KEYWORDS] = Value(taints=taints_in(value, keywords.get(UNSEEN_KEYWORDS, value)))
        # In a chain over several lines, the method's own line is the one to show.
        if isinstance(node.func, ast.Attribute):
            line = node.func.end_lineno
        else:
            line = node.lineno
        return Call(name, positional, keywords, Location(self.file, line, self.cell), self.state, self.conditions)

    def _apply(self, callee: Value, call: Call) -> Value:
        if callee.function:
            return self.invoke(callee.function, call.positional, call.keywords)
        if callee.is_class:
            instance = estimators.construct(call).copy_with(members=dict(callee.members))
            if "__init__" in instance.members:
                self._apply(self.attribute(instance, "__init__"), call)
            return instance
        if callee.kind == "object":
            if callee.fit and call.positional:
                return estimators.predict(callee, call.positional[0], self.state)
            return callee
        if call.name == "delayed" and call.positional:
            return call.positional[0]
        if call.name == "Parallel":
            return Value(name="list")
        if call.name == "map" and call.positional[1:] and (function := call.positional[0].function):
            return Value(element=join(*(self.invoke(function, [each], {}) for each in self.turns(call.positional[1]))))
        self._apply_callbacks(call.argument(0) or Value(), call)
        return library.call_function(callee.name, call)

    def _call_own_method(self, receiver: Value, call: Call) -> Value:
        """Follow the method's body, and treat a hand-written model as a library's would be."""
        if call.name not in receiver.members:
            if "fit" in receiver.members:
                self._apply(self.attribute(receiver, "fit"), call)
            return self._apply(self.attribute(receiver, "transform"), replace(call, positional=call.positional[:1]))
        result = self._apply(self.attribute(receiver, call.name), call)
        if call.name in words.FITS or (call.name in words.PREDICTIONS and receiver.fit and not result.trials):
            return estimators.call_method(receiver, call)
        return result

    def _hand_over(self, receiver: Value, call: Call) -> Value:
        callee, *others = call.positional
        if call.name == "pipe":
            return self._apply(callee, replace(call, positional=[receiver, *others]))
        result = self._apply(callee, replace(call, positional=[Value("object")], keywords={}))
        if rows := united(each.rows for each in of_kind(taints_in(result), "score")):
            fit = Fit(rows, frozenset(), frozenset(), call.location)
            receiver.fit = fit._replace(choice=estimators.search_choice(receiver, fit, self.state))
        return Value()

    def _apply_callbacks(self, subject: Value, call: Call) -> None:
        """Replace a function that is to be applied to the subject with what it returns."""
        if (key := call.keywords.get("key")) and key.function:
            results = [self.invoke(key.function, [item], {}) for item in self.turns(subject)]
            call.keywords["key"] = Value(taints=taints_in(*results))
        if call.name not in _APPLY_A_FUNCTION or subject.kind == "object":
            return
        # A function of one row or one cell learns nothing from the others.
        is_one_column = not is_whole_table(subject) and not any(name.startswith(UNNAMED) for name in subject.origins)
        is_by_row = call.setting("axis") in (1, "columns") or call.name in ("map", "applymap")
        is_by_cell = call.name == "apply" and subject.grouped_by is None and is_one_column and len(subject.origins) < 2
        item = subject.copy_with(is_structural=is_by_row or is_by_cell)

        def applied(value: Value) -> Value:
            if value.function:
                return self.invoke(value.function, [item], {}).copy_with(is_structural=False)
            return value

        call.positional = [applied(each) for each in call.positional]
        call.keywords = {name: applied(each) for name, each in call.keywords.items()}

    def invoke(self, function: Function, positional: list[Value], keywords: dict[str, Value]) -> Value:
        node = function.node
        if node in self._stack:
            return combine(*positional, *keywords.values())
        self.called.add(node)
        if function.receiver:
            given = [function.receiver, *positional]
        else:
            given = positional
        with self.setting(
            scope=Scope(function.scope),
            cell=function.cell,
            returned=[],
            conditions=frozenset(),
            _stack=(*self._stack, node),
        ):
            self.scope.variables = self._bind(node.args, given, keywords)
            if isinstance(node, ast.Lambda):
                return self.evaluate(node.body)
            self.run(node.body)
            return join(*self.returned)

    def _bind(self, signature: ast.arguments, positional: list[Value], keywords: dict[str, Value]) -> dict[str, Value]:
        names = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        named = [each.arg for each in signature.kwonlyargs]
        defaults = dict(zip(reversed(names), reversed(signature.defaults), strict=False))
        defaults |= {name: node for name, node in zip(named, signature.kw_defaults, strict=True) if node}
        unpacked = keywords.get(UNSEEN_KEYWORDS)
        bound = dict(zip(names, positional, strict=False))
        for name in [*names[len(positional) :], *named]:
            if name in keywords:
                bound[name] = keywords[name]
            elif unpacked and unpacked.taints:
                bound[name] = unpacked.copy_with()
            elif name in defaults:
                bound[name] = self.evaluate(defaults[name])
            else:
                bound[name] = self.state.new_source(Parameter(self.state.tick()))
        if signature.vararg:
            bound[signature.vararg.arg] = Value(items=positional[len(names) :])
        if signature.kwarg:
            bound[signature.kwarg.arg] = Value(entries={key: keywords[key] for key in keywords if key not in bound})
        return bound
