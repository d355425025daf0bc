"""Rewriting the author's code so that each operation tells the watcher of its operands and its result.

The calls that are added return what they are given, so the code computes what it did before.
"""

from __future__ import annotations

import ast
import os
from typing import Any

from .rows import Site

PREFIX = "_watcher_"
_COMPILERS = ("jit", "vectorize", "tf.function", "compile")  # these read the function's own bytecode or source
_INDEXERS = ("loc", "iloc", "at", "iat")


def _hook(name: str, *arguments: Any) -> ast.Call:
    nodes = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments]
    return ast.Call(ast.Name(PREFIX + name, ast.Load()), nodes, [])


class Instrumenter(ast.NodeTransformer):
    def __init__(self, sites: list[Site], file: str, cell: int | None, project: str, scratch: str) -> None:
        self._sites, self._file, self._cell, self._project, self._scratch = sites, file, cell, project, scratch
        self._depth, self._discarded = 0, set[ast.AST]()

    def _site(self, node: Any, name: str) -> int:
        # In a chain over several lines, the method's own line is the one to show.
        line: Any = node.func.end_lineno if isinstance(node, ast.Call) else node.lineno
        key = f"{self._file}:{self._cell}:{node.lineno}.{node.col_offset}-{node.end_lineno}.{node.end_col_offset}"
        self._sites.append(Site(self._file, self._cell, line, key, name, self._depth > 0, node in self._discarded))
        return len(self._sites) - 1

    def _at_depth(self, node: ast.AST, depth: int) -> Any:
        outer, self._depth = self._depth, depth
        try:
            return self.generic_visit(node)
        finally:
            self._depth = outer

    def _operation(self, node: ast.expr, name: str) -> Any:
        site = self._site(node, name)
        return ast.copy_location(_hook("done", site, _hook("mark"), self._at_depth(node, 1)), node)

    def visit_Name(self, node: ast.Name) -> Any:
        if self._depth and isinstance(node.ctx, ast.Load):
            return ast.copy_location(_hook("see", node), node)
        return node

    def visit_Constant(self, node: ast.Constant) -> Any:
        if isinstance(node.value, str) and (node.value + os.sep).startswith(self._project + os.sep):
            node.value = self._scratch + node.value[len(self._project) :]
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        site = self._site(node, getattr(node.func, "attr", None) or getattr(node.func, "id", "call"))
        function: Any = node.func
        node.func = ast.Constant(None)
        self._at_depth(node, 1)
        outer, self._depth = self._depth, 1
        # A method is no value of its own, so only its receiver is followed.
        function = self.generic_visit(function) if isinstance(function, ast.Attribute) else self.visit(function)
        self._depth = outer
        node.func = ast.copy_location(_hook("callee", site, function), function)
        return ast.copy_location(_hook("done", site, _hook("mark"), node), node)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        if not isinstance(node.ctx, ast.Load):
            return self._at_depth(node, 0)
        site = self._site(node, getattr(node.value, "attr", "item"))
        self._at_depth(node, 1)
        key = ast.Subscript(ast.Name(f"{PREFIX}key", ast.Load()), node.slice, ast.Load())
        return ast.copy_location(_hook("item", site, _hook("mark"), node.value, key), node)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if not isinstance(node.ctx, ast.Load):
            return self._at_depth(node, 0)
        return self._operation(node, node.attr)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        return self._operation(node, type(node.op).__name__)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        return self._operation(node, type(node.op).__name__)

    def visit_Compare(self, node: ast.Compare) -> Any:
        return self._operation(node, type(node.ops[0]).__name__)

    def visit_ListComp(self, node: ast.ListComp) -> Any:
        """Only the first iterable is an operand. The items' own expressions start afresh."""
        site, first = self._site(node, "comprehension"), node.generators[0]
        iterable, first.iter = first.iter, ast.Constant(None)
        self._at_depth(node, 0)
        outer, self._depth = self._depth, 1
        first.iter, self._depth = self.visit(iterable), outer
        return ast.copy_location(_hook("done", site, _hook("mark"), node), node)

    def visit_Lambda(self, node: ast.AST) -> Any:
        return self._at_depth(node, 0)

    visit_GeneratorExp = visit_DictComp = visit_SetComp = visit_Lambda

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        if any(word in ast.unparse(each) for each in node.decorator_list for word in _COMPILERS):
            return node
        returns, node.returns = node.returns, None
        self.generic_visit(node).returns = returns  # type: ignore[attr-defined]
        return node

    def visit_arg(self, node: ast.AST) -> Any:
        return node

    visit_MatchValue = visit_MatchClass = visit_MatchMapping = visit_arg

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        node.value = node.value and self.visit(node.value)
        return node

    def visit_Expr(self, node: ast.Expr) -> Any:
        self._discarded.add(node.value)
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign | ast.AugAssign) -> Any:
        """A write into a named array or table is reported once it is done."""
        target = base = node.targets[0] if isinstance(node, ast.Assign) else node.target
        key: Any = None
        if isinstance(target, ast.Subscript):
            base, key = target.value, getattr(target.slice, "elts", [target.slice])[:1]
            key = ast.Name(key[0].id, ast.Load()) if key and isinstance(key[0], ast.Name) else None
            if isinstance(base, ast.Attribute) and base.attr in _INDEXERS:
                base = base.value
        if not isinstance(base, ast.Name) or (base is target and isinstance(node, ast.Assign)):
            return self.generic_visit(node)
        after = ast.Expr(_hook("wrote", self._site(node, "write"), ast.Name(base.id, ast.Load()), key))
        self.generic_visit(node)
        node.value = _hook("hold", node.value)
        return [node, ast.copy_location(after, node)]

    visit_AugAssign = visit_Assign
