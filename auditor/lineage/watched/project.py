"""The project that a script belongs to, and the scratch copy that it runs in."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from auditor.errors import InputError
from auditor.inputs.script import Script
from auditor.wording import shown_path

_NOT_COPIED = {".git", ".hg", "__pycache__", "node_modules", ".ipynb_checkpoints", ".tox", ".mypy_cache", ".ruff_cache"}
_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
_MAX_FILES, _MAX_BYTES = 100_000, 10 * 10**9


@dataclass(frozen=True)
class Project:
    root: Path
    script: Path
    folder: Path  # where the script is started
    shown: str  # the script's published name

    def name_of(self, file: Path) -> str:
        """Return the published name of a file of the project, which stands to the script's as the file does."""
        from_script = os.path.relpath(file, self.script.parent)
        return Path(os.path.normpath(Path(self.shown).parent / from_script)).as_posix()


def project_of(script: Script) -> Project:
    """Return the project: the working folder if it holds the script, and else the script's own, or the one above."""
    path, here = script.path.absolute().parent.resolve() / script.path.name, Path.cwd().resolve()
    is_inside = path.is_relative_to(here) and here not in (Path.home(), Path(here.anchor))
    root = here if is_inside else path.parent
    if root == path.parent and any("../" in cell.source or "..\\" in cell.source for cell in script.cells):
        root = root.parent
    folder = here if is_inside and not script.is_notebook else path.parent
    return Project(root, path, folder, shown_path(script.path))


class ScratchCopy:
    def __init__(self, root: Path, copy: Path) -> None:
        self._root, self._copy = root, copy
        self._files = _files_to_copy(root, copy.parent)
        self._stamps: dict[Path, tuple[int, int]] = {}

    def restore(self) -> None:
        """Make the copy what the project is, so that no run finds what an earlier one wrote."""
        for folder, _, names in os.walk(self._copy):
            for path in (Path(folder, name) for name in names):
                if path.is_symlink() or self._stamps.get(path) != _stamp(path):
                    path.unlink()
        for name in self._files:
            if not (path := self._copy / name).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self._root / name, path)
                self._stamps[path] = _stamp(path)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _files_to_copy(root: Path, work: Path) -> list[Path]:
    files, size, visited = [], 0, {work}
    for folder, folders, names in os.walk(root, followlinks=True):
        visited.add(Path(folder).resolve())
        folders[:] = [name for name in sorted(folders) if _is_copied(Path(folder, name), visited)]
        for path in (Path(folder, name) for name in names):
            if path.is_file() and os.access(path, os.R_OK):
                files.append(path.relative_to(root))
                size += path.stat().st_size
        if len(files) > _MAX_FILES or size > _MAX_BYTES:
            raise InputError(
                f"The script runs in a copy of {root}, which holds over {_MAX_FILES:,} files or "
                f"{_MAX_BYTES // 10**9} GB. Start auditor from a folder that holds only the script and what it needs."
            )
    return files


def _is_copied(folder: Path, visited: set[Path]) -> bool:
    is_environment = any(os.path.exists(folder / mark) for mark in _OF_AN_ENVIRONMENT)  # noqa: PTH110
    return folder.name not in _NOT_COPIED and not is_environment and folder.resolve() not in visited
