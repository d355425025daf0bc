"""Running the script, statement by statement, so that one which fails need not end the run."""

from __future__ import annotations
import __future__

import ast
import builtins
import contextlib
import io
import os
import random
import re
import shlex
import sys
import traceback
import types
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

import numpy as np

from . import guards, paths
from .calls import note_shell
from .following import Follower
from .instrument import Instrumenter
from .state import Finished, Watch

_MAX_PRINTED = 200_000  # pieces of output


def _name_of(watch: Watch, path: str) -> str:
    return os.path.relpath(path, watch.job["scratch"])


def instrumented(watch: Watch, tree: ast.AST, path: str, cell: int | None) -> Any:
    instrumenter = Instrumenter(watch.sites, _name_of(watch, path), cell, watch.job["project"], watch.job["scratch"])
    return ast.fix_missing_locations(instrumenter.visit(tree))


class _Output(io.TextIOWrapper):
    """Keeps what is printed, with its cell and the number of scores that came before it."""

    def __init__(self, watch: Watch) -> None:
        super().__init__(io.BytesIO(), "utf-8")
        self._watch = watch

    def write(self, text: str) -> int:
        watch = self._watch
        if len(watch.printed) < _MAX_PRINTED and not watch.is_inside:
            watch.printed.append((watch.cell, len(watch.evaluations), text))
        return len(text)


class _LocalModules(PathFinder):
    """Finds the project's own modules, which are followed as the script is."""

    watch: Watch

    @classmethod
    def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> Any:
        spec = PathFinder.find_spec(fullname, path, target)
        if (
            spec is None
            or not str(spec.origin).endswith(".py")
            or not paths.is_within(spec.origin, cls.watch.job["scratch"])
        ):
            return None

        class Loader(SourceFileLoader):
            def get_code(self, _: Any) -> Any:
                tree = instrumented(cls.watch, ast.parse(self.get_data(self.path)), self.path, None)
                return compile(tree, self.path, "exec", dont_inherit=True)

        spec.loader = Loader(fullname, str(spec.origin))
        return spec


class _Shell:
    """What IPython's rewriting of magics calls. Only those that change files, folders or variables do anything."""

    def __init__(self, watch: Watch, namespace: dict[str, Any]) -> None:
        self._watch, self._namespace = watch, namespace

    def system(self, command: str) -> list[str]:
        note_shell(self._watch)
        return []

    getoutput = system

    def run_line_magic(self, name: str, line: str) -> None:
        if name == "cd" and Path(line.strip()).is_dir():
            os.chdir(line.strip())
        elif name in ("env", "set_env") and "=" in line:
            os.environ.update([line.strip().split("=", 1)])  # type: ignore[list-item]
        elif name == "run":
            path = str(Path(next(word for word in shlex.split(line) if not word.startswith("-"))).resolve())
            tree = instrumented(self._watch, ast.parse(Path(path).read_bytes()), path, None)
            exec(compile(tree, path, "exec", dont_inherit=True), self._namespace)
        elif name in ("pip", "conda", "mamba", "uv", "sx"):
            note_shell(self._watch)

    def run_cell_magic(self, name: str, line: str, body: str) -> None:
        if name in ("writefile", "file"):
            Path(paths.writable(self._watch, line.split()[-1])).write_text(body, encoding="utf-8")
        elif name in ("bash", "sh", "script", "system", "sx"):
            note_shell(self._watch)


def run_script(watch: Watch) -> None:
    job = watch.job
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    namespace = vars(main)
    namespace.update(__builtins__=builtins, __file__=job["script"])
    if job["is_notebook"]:
        shell = _Shell(watch, namespace)
        namespace.update(get_ipython=lambda: shell, display=print)
    os.chdir(job["folder"])
    sys.argv, sys.stdout = [job["script"], *job["arguments"]], _Output(watch)
    sys.path.insert(0, str(Path(job["script"]).parent))
    _LocalModules.watch = watch
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _LocalModules)
    random.seed(job["seed"])
    np.random.seed(job["seed"])
    _keep_work_in_this_process()
    Follower(watch).install()
    guards.install(watch)
    with contextlib.suppress(Finished, SystemExit):
        for cell in job["cells"]:
            watch.cell = cell["number"]
            _run_cell(watch, cell["source"], namespace)


def _keep_work_in_this_process() -> None:
    """joblib's workers would escape the guards, and draw from generators that nobody has seeded."""
    with contextlib.suppress(ImportError):
        import joblib.parallel

        joblib.parallel.BACKENDS.update(dict.fromkeys(("loky", "multiprocessing"), joblib.parallel.SequentialBackend))


def _run_cell(watch: Watch, source: str, namespace: dict[str, Any]) -> None:
    script, flags = watch.job["script"], 0
    try:
        statements = ast.parse(source).body
    except SyntaxError as error:
        _note_failure(watch, error, error.lineno or 1)
        return
    for statement in statements:
        lines = statement.lineno, statement.end_lineno or statement.lineno
        watch.statement = {"file": _name_of(watch, script), "cell": watch.cell, "line": lines[0]}
        is_shown = watch.cell is not None and statement is statements[-1] and isinstance(statement, ast.Expr)
        tree = instrumented(watch, ast.Module([statement], []), script, watch.cell)
        try:
            if is_shown:
                value = eval(compile(ast.Expression(tree.body[0].value), script, "eval", flags, True), namespace)
                print("" if value is None else repr(value))
            else:
                code = compile(tree, script, "exec", flags, True)
                flags |= code.co_flags & __future__.annotations.compiler_flag
                exec(code, namespace)
        except SystemExit as error:
            if error.code not in (None, 0):
                _note_failure(watch, error, lines[0])
            raise
        except Exception as error:
            _note_failure(watch, error, _line_of(error, script, lines))
        watch.operands.clear()
        watch.is_inside = False


def _line_of(error: BaseException, script: str, lines: tuple[int, int]) -> int:
    line, frame = lines[0], error.__traceback__
    while frame is not None:
        if frame.tb_frame.f_code.co_filename == script and lines[0] <= frame.tb_lineno <= lines[1]:
            line = frame.tb_lineno
        frame = frame.tb_next
    return line


def _note_failure(watch: Watch, error: BaseException, line: int) -> None:
    message = next(iter(str(error).strip().splitlines()), "")[:300]
    is_about_code = isinstance(error, (ImportError, NameError, AttributeError, SyntaxError, OSError, TypeError))
    failure: dict[str, Any] = {"cell": watch.cell, "line": line, "evaluations": len(watch.evaluations)}
    last = traceback.extract_tb(error.__traceback__)[-1]
    # The watcher's refusals, and errors in a call that it only passes on, are the script's.
    is_passed_on = isinstance(error, (OSError, SyntaxError)) or re.search(
        r"\*(arguments|given|arrays|rest)|base\[key", last.line or ""
    )
    failure["is_ours"] = Path(last.filename).parent == Path(__file__).parent and not is_passed_on
    watch.failures.append(
        {**failure, "error": type(error).__name__, "message": message, "is_about_code": is_about_code}
    )
