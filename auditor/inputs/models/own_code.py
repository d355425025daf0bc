"""The classes and functions of a training script, loaded without running the script."""

import ast
import builtins
import contextlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from auditor.errors import InputError, one_line

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
# A constant may be built with these, which read no file and fit no model.
_PLAIN_CALLS = {"array", "compile", "dict", "frozenset", "getLogger", "list", "log", "range", "set", "sorted", "tuple"}


class OwnCode:
    """No module is left in `sys.modules`, so two files of one name stay apart, and workers are sent the code itself."""

    def __init__(self, path: Path, *, trust: bool) -> None:
        if not trust:
            raise InputError(f"--module runs the definitions in {path}. If you trust its author, add --trust.")
        self._path = path.resolve()
        self._modules: dict[Path, ModuleType] = {}
        try:
            self._load(self._path)
        except Exception as error:
            raise InputError(f"Cannot import {path}: {one_line(error)}. Give the Python file of the model.") from None

    def module_named(self, name: str) -> ModuleType | None:
        """Return the file itself, or one beside it, if that is what the name means."""
        if name in ("__main__", "__mp_main__"):
            return self._load(self._path)
        parts = name.split(".")
        for folder in self._path.parents[: len(parts)]:  # a package's name begins above the file
            if (path := folder.joinpath(*parts).with_suffix(".py")).is_file():
                return self._load(path)
        return None

    def _load(self, path: Path) -> ModuleType:
        if path in self._modules:
            return self._modules[path]
        module = self._modules[path] = ModuleType(f"{path.stem} of the author")
        vars(module).update(__file__=str(path), __builtins__=vars(builtins) | {"__import__": self._import})
        sys.modules[module.__name__] = module  # a dataclass looks for it while it is defined
        try:
            for statement in _needed(ast.parse(path.read_bytes()).body):
                # What cannot be defined here is missed only if the model names it.
                with contextlib.suppress(ImportError, NameError):
                    exec(compile(ast.Module([statement], []), path, "exec"), vars(module))
        finally:
            del sys.modules[module.__name__]
        return module

    def _import(self, name: str, own: Any = None, local: Any = None, names: Any = (), level: int = 0) -> ModuleType:
        if (names or "." not in name) and name and (module := self.module_named(name)) is not None:
            return module
        return builtins.__import__(name, own, local, names, level)


def _needed(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Return the definitions, with the imports and constants that they use, in their order."""
    guarded = (each.body if isinstance(each, ast.Try) or _is_main_guard(each) else [each] for each in statements)  # type: ignore[attr-defined]
    offered = [each for body in guarded for each in body]
    kept = [each for each in offered if isinstance(each, _DEFINITIONS) or _is_lambda(each)]
    for statement in kept:  # it grows as it is read
        used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)} | {"*"}
        kept += [each for each in offered if each not in kept and _names_given(each) & used]
    return [each for each in offered if each in kept]


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)


def _is_lambda(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Lambda)


def _names_given(statement: ast.stmt) -> set[str]:
    """Return the names that an import or a constant binds. Any other statement gives none."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(each.asname or each.name).partition(".")[0] for each in statement.names}
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return set()
    nodes = list(ast.walk(statement))
    calls = {ast.unparse(node.func).rpartition(".")[2] for node in nodes if isinstance(node, ast.Call)}
    if calls <= _PLAIN_CALLS:
        return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return set()
