"""Showing long work: a bar on a terminal, and an occasional line in a log."""

import contextlib
import gc
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from auditor.cli.output import notify

if TYPE_CHECKING:
    from auditor.refit.cache import Progress as Update

_SECONDS_BETWEEN_LOG_LINES, _SECONDS_WORTH_A_FORECAST = 15, 5


def show_forecast(seconds: float) -> None:
    if seconds < _SECONDS_WORTH_A_FORECAST:
        return
    length = f"{seconds / 60:,.0f} minutes" if seconds >= 120 else f"{5 * round(seconds / 5)} seconds"
    notify(f"The audit should take about {length} more, or longer if it finds a flaw. --max-fits N bounds it.")


@contextlib.contextmanager
def progress_bar(*, will_fit: bool = True) -> "Iterator[Update]":
    with _bar() if sys.stderr.isatty() else contextlib.nullcontext(_log_lines()) as update:
        if will_fit:
            _load_libraries()
        yield update


def _load_libraries() -> None:
    """Their imports make a million lasting objects, which the collector would visit again and again."""
    if "sklearn" not in sys.modules:
        gc.disable()
        import_module("auditor.api.audit")
        gc.freeze()
        gc.enable()


@contextlib.contextmanager
def _bar() -> "Iterator[Update]":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(
        *columns,
        console=Console(stderr=True),
        refresh_per_second=4,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("Reading the model and the data", total=None)
        yield lambda label, done, total: (bar.update if done else bar.reset)(
            task, description=label, completed=done, total=total
        )


def _log_lines() -> "Update":
    started = last_logged = time.monotonic()

    def update(label: str, done: int, total: int) -> None:
        nonlocal started, last_logged
        if not done:
            started = time.monotonic()
        elif time.monotonic() - last_logged > _SECONDS_BETWEEN_LOG_LINES:
            last_logged = time.monotonic()
            left = (last_logged - started) * (total - done) / done
            notify(f"{label}: {done} of {total}, about {left:,.0f} s left in this step")

    return update
