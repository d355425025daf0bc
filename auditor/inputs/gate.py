"""Running as a gate: the branch under review chooses neither the policy nor files outside the repository."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from auditor.errors import InputError, one_line


def _git(*arguments: str) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=False)
    except OSError as error:
        raise InputError(f"--gate needs git, which cannot be run: {error.strerror}.") from None
    if done.returncode:
        cause = one_line(ValueError(done.stderr.decode(errors="replace").removeprefix("fatal: ")))
        raise InputError(f"--gate cannot read the repository: {cause}.")
    return done.stdout


def _root() -> Path:
    return Path(os.fsdecode(_git("rev-parse", "--show-toplevel")).rstrip("\n")).resolve()


def fetch_branch(name: str) -> str:
    """Fetch a branch from origin, and return its full name, for which no tag can be mistaken."""
    name = name.removeprefix("refs/heads/")
    depth = ["--depth=1"] if _git("rev-parse", "--is-shallow-repository").strip() == b"true" else []
    _git("fetch", "--no-tags", *depth, "origin", f"+refs/heads/{name}:refs/remotes/origin/{name}")
    return f"refs/remotes/origin/{name}"


def read_at(revision: str, path: Path) -> tuple[str, bytes]:
    """Return a file's name and content at a revision. The working tree's own links play no part."""
    inside = Path(os.path.relpath(path, _root())).as_posix()
    if inside.startswith("../"):
        raise InputError(f"With --gate, the policy is read from the repository, and {path} is outside it.")
    try:
        return f"{revision}:{inside}", _git("cat-file", "blob", "--end-of-options", f"{revision}:{inside}")
    except InputError:
        raise InputError(
            f"Cannot read the policy {inside} at {revision}. Fetch that revision, and merge the policy there first."
        ) from None


def refuse_outside(claim_file: Path, paths: Iterable[Path]) -> None:
    root = _root()
    for path in paths:
        # A model's folder may hold a link too.
        for each in (path, *(path.iterdir() if os.path.isdir(path) else ())):  # noqa: PTH112
            real = Path(os.path.realpath(each))
            # Git's own folder can hold the job's credentials.
            if not real.is_relative_to(root) or ".git" in map(str.lower, real.relative_to(root).parts):
                raise InputError(
                    f"{claim_file} leads to {each}, which is outside the repository's files. "
                    "Move it inside, or have the reviewer name it with a flag."
                )
