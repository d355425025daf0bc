"""The watcher's process, and the runs that are asked of it."""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from auditor import watcher
from auditor.errors import InputError
from auditor.inputs.config.options import Options
from auditor.inputs.script import Script
from auditor.lineage.watched.observation import Capture, Observation, Place
from auditor.lineage.watched.program import Program
from auditor.lineage.watched.project import ScratchCopy, project_of
from auditor.privacy import without_cells
from auditor.record import Location
from auditor.refit.cache import Progress
from auditor.stats.types import Array
from auditor.watcher import plain

# Which steps are given the first run's rows: every one on the way to the score, or only a library's splits.
Replays = Literal["all", "splits"]


@contextlib.contextmanager
def session_for(script: Script, options: Options, progress: Progress) -> "Iterator[Session]":
    if not hasattr(os, "fork"):
        raise InputError("auditor run needs Linux or macOS. On Windows, run it under WSL.")
    with tempfile.TemporaryDirectory(prefix="auditor-run-", ignore_cleanup_errors=True) as work:
        session = Session(script, options, Path(work).resolve(), progress)
        with contextlib.closing(session):
            yield session


class Session:
    def __init__(self, script: Script, options: Options, work: Path, progress: Progress) -> None:
        self.script, self.options, self._work, self._progress = script, options, work, progress
        self.project, self.program = project_of(script), Program(script)
        self.scratch = work / "project"
        self._copy = ScratchCopy(self.project.root, self.scratch)
        self._keeps_all_at: Sequence[str] = ()
        self._process = self._start()

    def _start(self) -> "subprocess.Popen[str]":
        python = shutil.which(self.options.python or sys.executable)
        if python is None:
            raise InputError(f"--python {self.options.python} is not a program. Give the environment's bin/python.")
        local = {path.stem for path in self.project.script.parent.iterdir()}
        libraries = [name for name in self.program.libraries() if name.partition(".")[0] not in local]
        (self._work / "tmp").mkdir()
        settings = {"MPLBACKEND": "Agg", "PYTHONHASHSEED": "0", "TMPDIR": str(self._work / "tmp"), "BROWSER": "true"}
        with (self._work / "errors").open("wb") as errors:
            return subprocess.Popen(
                [Path(python).absolute(), "-B", Path(watcher.__file__).with_name("start.py"), *libraries],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=self._work,
                env=os.environ | settings,
                encoding="utf-8",
                start_new_session=True,  # so that one signal ends all that the script started
            )

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError), self._process:
            pass

    def baseline(self, label: str, keeps_all_at: Sequence[str] = ()) -> Observation:
        """Run the whole script, with the named steps made to keep every row. `capture` or `dismiss` must follow."""
        self._keeps_all_at = keeps_all_at
        return self._run(label, stays=True)

    def capture(self, evaluations: Sequence[int]) -> Capture:
        """Return what lies behind these evaluations of the baseline, which later runs will repeat."""
        self._ask({"evaluations": list(evaluations), "target": self.options.target})
        result = msgspec.convert(plain.load(self._work / "result"), Capture)
        self.dismiss()
        return result

    def dismiss(self) -> None:
        """End a baseline's process, which stays to be asked for a capture."""
        self._ask(None)

    def with_seed(self, seed: int) -> Observation:
        return self._run("Running the script with another seed", seed=seed, keeps_all_at=[])

    def replay(
        self, label: str, stop_at: str, column: str, ids: Array, donors: Array, replays: Replays, *, reuses_fits: bool
    ) -> Observation:
        """Repeat the baseline as far as an evaluation, with each of these rows given the outcome of its donor."""
        blinding = {"column": column, "ids": ids.tolist(), "donors": donors.tolist()}
        return self._run(label, stop_at=stop_at, blinding=blinding, replays=replays, reuses_fits=reuses_fits)

    def location(self, place: Place) -> Location:
        return Location(self.project.name_of(self.project.root / place.file), place.line, place.cell)

    def original(self, path: str) -> Path:
        """Return the project's file for a path in the scratch copy, or any other path as it is."""
        if Path(path).is_relative_to(self.scratch):
            return self.project.root / Path(path).relative_to(self.scratch)
        return Path(path)

    def _run(self, label: str, **particulars: Any) -> Observation:
        self._progress(label, 0, 1)
        self._copy.restore()
        project, options = self.project, self.options
        job = {
            "results": str(self._work),
            "work": str(self._work),
            "project": str(project.root),
            "scratch": str(self.scratch),
            "folder": str(self.scratch / project.folder.relative_to(project.root)),
            "script": str(self.scratch / project.script.relative_to(project.root)),
            "is_notebook": self.script.is_notebook,
            "cells": [{"number": number, "source": source} for number, source in self.program.sources.items()],
            "arguments": options.arguments,
            "seed": options.seed,
            "allow_network": options.allow_network,
            "data": options.data and str(Path(options.data).resolve()),
            "target": options.target,
            "keeps_all_at": self._keeps_all_at,
            "stays": False,
        }
        self._ask(job | particulars)
        self._progress(label, 1, 1)
        return msgspec.convert(plain.load(self._work / "result"), Observation)

    def _ask(self, request: object) -> None:
        requests, replies, limit = self._process.stdin, self._process.stdout, self.options.time_limit
        assert requests is not None and replies is not None
        with contextlib.suppress(BrokenPipeError):  # the missing reply will tell
            print(json.dumps(request), file=requests, flush=True)
        if not select.select([replies], [], [], limit)[0]:
            raise InputError(f"The script was stopped after {limit:g} seconds. To give it longer, raise --time-limit.")
        if (reply := replies.readline().strip()) != "done":
            last = (self._work / "errors").read_text("utf-8", "replace").strip().rpartition("\n")[2][:200]
            code = f" with code {reply.removeprefix('died ')}" if reply else ""
            raise InputError(f"The script's process ended{code} before it had finished. {without_cells(last)}".strip())
