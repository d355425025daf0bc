"""The script as plain Python, and which of its statements a score depends on."""

import ast
import contextlib
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from auditor.inputs.script import CELL_MAGIC, MAGICS_AROUND_PYTHON, TIMED_LINE, Script
from auditor.watcher.calls import WRITERS

# These are slow to import and safe to fork after, so they are imported once for all runs.
_PRELOADED = [
    "numpy",
    "pandas",
    "sklearn",
    "scipy",
    "xgboost",
    "lightgbm",
    "catboost",
    "imblearn",
    "statsmodels",
    "matplotlib",
    "seaborn",
]
_FILE_NAME = re.compile(r"\w\.[a-z]{2,7}$")
_CHANGE_THEIR_OBJECT = ("fit", "partial_fit", "append", "extend", "insert", "update", "pop", "set_", "add", "compile")


@dataclass(frozen=True)
class Statement:
    cell: int | None
    first_line: int
    last_line: int
    reads: frozenset[str]
    writes: frozenset[str]
    replaces: frozenset[str]  # of those, the names whose earlier value no longer matters
    fits_a_model: bool

    def holds(self, cell: int | None, line: int) -> bool:
        return self.cell == cell and self.first_line <= line <= self.last_line


class Program:
    def __init__(self, script: Script) -> None:
        self.sources = {cell.number: _as_python(cell.source) for cell in script.cells}
        trees = {number: tree for number, source in self.sources.items() if (tree := _parsed(source)) is not None}
        self._nodes = [node for tree in trees.values() for node in ast.walk(tree)]
        self._statements = [_statement(number, node) for number, tree in trees.items() for node in tree.body]
        self._definitions = {
            node.name: _statement(number, node)
            for number, tree in trees.items()
            for node in tree.body
            if isinstance(node, ast.FunctionDef | ast.ClassDef)
        }

    def libraries(self) -> list[str]:
        names = [each.name for node in self._nodes if isinstance(node, ast.Import) for each in node.names]
        names += [node.module or "" for node in self._nodes if isinstance(node, ast.ImportFrom) and not node.level]
        return [name for name in dict.fromkeys(names) if name.partition(".")[0] in _PRELOADED]

    def line(self, cell: int | None, number: int) -> str:
        return "".join(self.sources[cell].split("\n")[number - 1 : number])

    def names(self) -> list[str]:
        """Return the script's keywords and the columns that it takes by name, which an error may safely quote."""
        keywords = {node.arg for node in self._nodes if isinstance(node, ast.keyword) and node.arg}
        keys = [node.slice for node in self._nodes if isinstance(node, ast.Subscript)]
        columns = [each for key in keys for each in getattr(key, "elts", [key]) if isinstance(each, ast.Constant)]
        return sorted(keywords | {str(each.value) for each in columns})

    def calls_any(self, methods: set[str]) -> bool:
        return any(isinstance(node, ast.Attribute) and node.attr in methods for node in self._nodes)

    def fits_a_model_at(self, cell: int | None, line: int) -> bool:
        return any(each.fits_a_model for each in self._statements if each.holds(cell, line))

    def needed_by(self, cell: int | None, line: int) -> list[Statement]:
        """Return the top-level statement that holds this line, and those that make the names which it reads."""
        end = next((at for at, each in enumerate(self._statements) if each.holds(cell, line)), None)
        if end is None:
            return list(self._statements)
        needed, wanted = list[Statement](), set[str]()
        for statement in reversed(self._statements[: end + 1]):
            if not needed or statement.writes & wanted:
                needed.append(statement)
                wanted = (wanted - statement.replaces) | statement.reads
                # A function reads its globals when it is called, and not where it is defined.
                wanted = wanted.union(*(self._definitions[name].reads for name in wanted & self._definitions.keys()))
        return needed


def _parsed(source: str) -> ast.Module | None:
    with contextlib.suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
        return ast.parse(source)
    return None


def _as_python(source: str) -> str:
    """Return the cell with IPython's rewriting of its magics, and each statement on the line where it stood."""
    if _parsed(source) is not None:
        return source
    from IPython.core.inputtransformer2 import TransformerManager

    if (magic := CELL_MAGIC.match(source)) and magic[1] in MAGICS_AROUND_PYTHON:
        source = "\n" * (magic[0].count("\n") + 1) + source[magic.end() :].partition("\n")[2]
    lines = [
        timed[1] + line[timed.end() :] if (timed := TIMED_LINE.match(line)) else line for line in source.split("\n")
    ]
    blank = next((at for at, line in enumerate(lines) if line.strip()), 0)
    return "\n" * blank + str(TransformerManager().transform_cell("\n".join(lines)))  # type: ignore[no-untyped-call]


def _statement(cell: int | None, node: ast.stmt) -> Statement:
    names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
    reads = {each.id for each in names if isinstance(each.ctx, ast.Load)}
    stored = {each.id for each in names if not isinstance(each.ctx, ast.Load)}
    writes = stored | set(_changed_in_place(node))
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        reads -= stored | {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
        writes = {node.name}
    elif isinstance(node, ast.AugAssign):
        reads |= stored
    # A file carries values from one statement to another, as a name does.
    texts = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str))
    files = {text for text in texts if _FILE_NAME.search(text)}
    if any(isinstance(each, ast.Attribute) and each.attr.startswith(WRITERS) for each in ast.walk(node)):
        writes |= files
    else:
        reads |= files
    replaces = stored if isinstance(node, ast.Assign) else set()
    fits = any(isinstance(each, ast.Attribute) and each.attr == "fit" for each in ast.walk(node))
    lines = node.lineno, node.end_lineno or node.lineno
    return Statement(cell, *lines, frozenset(reads), frozenset(writes), frozenset(replaces), fits)


def _changed_in_place(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.alias):
            yield (node.asname or node.name).partition(".")[0]
        elif isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            yield _base_name(node)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            is_in_place = any(each.arg == "inplace" for each in node.keywords)
            if is_in_place or node.func.attr.startswith(_CHANGE_THEIR_OBJECT):
                yield _base_name(node.func)
    # A function of the author's that is called for its effect may change what it is given.
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id not in ("print", "display"):
        yield from (each.id for each in call.args if isinstance(each, ast.Name))


def _base_name(node: ast.expr) -> str:
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
