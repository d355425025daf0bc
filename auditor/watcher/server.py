"""Importing the script's libraries once, and forking for each run.

Requests come as lines of JSON on standard input. Each is answered with one line, once its result is on disk.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

from . import plain
from .capture import capture, summary
from .runner import run_script
from .state import Watch

_SECONDS_BETWEEN_LOOKS = 0.2


def serve(modules: Sequence[str]) -> None:
    requests, replies = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    warnings.simplefilter("ignore")
    for name in modules:
        with contextlib.suppress(Exception):  # the script's own import will report it
            importlib.import_module(name)
    for line in iter(requests.readline, ""):
        if (child := os.fork()) == 0:
            _work(json.loads(line), requests, replies)
        elif status := os.waitpid(child, 0)[1]:
            replies.write(f"died {os.waitstatus_to_exitcode(status)}\n")


def _work(job: dict[str, Any], requests: TextIO, replies: TextIO) -> None:
    """Run the script. After a first run, stay to hand over whichever scores are asked for."""
    try:
        watch, folder = Watch(job), Path(job["results"])
        run_script(watch)
        result = summary(watch)
        if watch.found_score is not None:
            result["capture"] = capture(watch, [watch.found_score], job.get("target"))
        plain.save(result, folder / "result")
        replies.write("done\n")
        while job["stays"] and (asked := json.loads(requests.readline() or "null")):
            plain.save(capture(watch, asked["evaluations"], asked["target"], is_baseline=True), folder / "result")
            replies.write("done\n")
        if job["stays"]:
            replies.write("done\n")
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
        os._exit(1)
    os._exit(0)  # the script's own threads and exit handlers are not waited for


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end this process group itself."""
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    os.killpg(0, signal.SIGKILL)
