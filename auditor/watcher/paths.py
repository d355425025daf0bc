"""Sending the script's paths to the scratch copy."""

from __future__ import annotations

import os
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

from .state import Watch


def is_within(path: Any, folder: str) -> bool:
    return f"{os.path.realpath(path)}{os.sep}".startswith(folder + os.sep)


def _in_scratch(watch: Watch, path: str) -> str:
    if is_within(path, watch.job["project"]) and not is_within(path, watch.job["work"]):
        return str(Path(watch.job["scratch"], os.path.relpath(os.path.realpath(path), watch.job["project"])))
    return path


def file_name(path: str) -> str:
    """Return the last part of a path from any system, or of a URL."""
    return PureWindowsPath(unquote(path.partition("?")[0]) if "://" in path else path).name


def readable(watch: Watch, given: Any) -> Any:
    """Return the path to read: the scratch copy's, or for a path from another machine, the file of that name."""
    path = _in_scratch(watch, os.path.expanduser(given))  # noqa: PTH111
    name, chosen = file_name(path), watch.job.get("data")
    is_remote = "://" in path
    if (not is_remote and os.path.exists(path)) or not Path(name).suffix:  # noqa: PTH110
        return given if path == os.fspath(given) else path
    found = [each for each in sorted(Path(watch.job["scratch"]).rglob("*")) if each.name.lower() == name.lower()]
    if chosen and len(found) != 1 and (found or Path(chosen).suffix == Path(name).suffix):
        found = [Path(_in_scratch(watch, chosen))]
    if len({each.read_bytes() for each in found}) > 1:
        raise FileNotFoundError(f"The project has {len(found)} different files named {name}. Say which with --data")
    if not found:
        if is_remote:
            return given
        raise FileNotFoundError(f"The project has no file named {name}. Add it, or give it with --data")
    place = (
        os.path.relpath(found[0], watch.job["scratch"]) if is_within(found[0], watch.job["scratch"]) else found[0].name
    )
    watch.notices[f"The script reads {name} from a place that is not here, so it was given {place}."] = None
    return str(found[0])


def writable(watch: Watch, given: Any) -> Any:
    """Return a path inside the scratch copy for any that leads out of it."""
    path = _in_scratch(watch, os.path.expanduser(given))  # noqa: PTH111
    if path == os.devnull or (is_within(path, watch.job["work"]) and "://" not in path):
        if path == os.fspath(given) and "\\" not in path:
            Path(path).parent.mkdir(parents=True, exist_ok=True)  # an empty folder is often missing from a repository
            return given
        if "\\" not in path:
            return path
    elsewhere = Path(watch.job["scratch"], "written elsewhere")
    elsewhere.mkdir(exist_ok=True)
    return str(elsewhere / file_name(path))
