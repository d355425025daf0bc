"""Keeping an ordinary script from changing files or using the network. A script that means harm can get round this."""

from __future__ import annotations

import os
import re
import socket
import sys
from pathlib import Path
from typing import Any

from .paths import is_within
from .state import Watch

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# For each event that changes a file: the places of the paths among its arguments, and of its folder's descriptor.
_CHANGES = {
    "os.remove": ((0,), 1),
    "os.rmdir": ((0,), 1),
    "os.mkdir": ((0,), 2),
    "os.rename": ((0, 1), 2),
    "os.link": ((0, 1), 2),
    "os.symlink": ((1,), 2),
    "os.chmod": ((0,), 2),
    "os.utime": ((0,), 3),
    "os.truncate": ((0,), None),
    "shutil.rmtree": ((0,), None),
    "sqlite3.connect": ((0,), None),
}
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname")
_CONNECTIONS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_CACHES = re.compile(r"\.(cache|config|keras|matplotlib|nv)\b")


def install(watch: Watch) -> None:
    job, home = watch.job, str(Path.home())

    def refuse_change(path: Any) -> None:
        if isinstance(path, int) or path in (":memory:", "") or is_within(path := os.fsdecode(path), job["work"]):
            return
        is_cache = _CACHES.match(os.path.relpath(path, home)) and not is_within(path, job["project"])
        if not is_cache and not is_within(path, "/dev"):
            raise PermissionError(f"auditor lets the script change only its scratch copy, and not {Path(path).name}")

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            if arguments[2] & _WRITING:
                refuse_change(arguments[0])
            elif is_within(path := os.fsdecode(arguments[0]), job["scratch"]):
                watch.files[os.path.realpath(path)] = None
        elif event in _CHANGES:
            places, folder = _CHANGES[event]
            if folder is None or arguments[folder] in (None, -1):
                for place in places:
                    refuse_change(arguments[place])
        elif not job["allow_network"] and _uses_network(event, arguments):
            raise PermissionError("auditor refused a network connection. To allow it, add --allow-network")

    sys.addaudithook(hook)


def _uses_network(event: str, arguments: tuple[Any, ...]) -> bool:
    return event in _LOOKUPS or (event in _CONNECTIONS and arguments[0].family != socket.AF_UNIX)
