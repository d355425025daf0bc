"""Sharing a list of tasks between this process and workers.

A new interpreter takes a second or two to start, so this process begins at once and workers join in
only when enough work remains. Where it is safe they are forked, which takes no time.
scikit-learn's `Parallel` can do neither, and made audits of a forest or a booster 25% to 40% slower.
Timing decides where a task runs, never what it returns.
"""

import contextlib
import multiprocessing
import os
import signal
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from importlib import import_module
from pickle import PicklingError
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from auditor.errors import RefitError, one_line
from auditor.estimators.introspection import walk_estimators

Task = TypeVar("Task")
Value = TypeVar("Value")

_SECONDS_WORTH_A_START, _SECONDS_WORTH_A_FORK = 1.5, 0.1  # about what each takes
_SECONDS_A_BATCH = 2  # long beside the cost of sending a job, which holds the table
_KNOWN_TO_FORK = ("sklearn", "imblearn", "numpy", "builtins", "auditor")
# Threads inside a fit would fight over the cores, and could change the last digits of a sum.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Workers:
    def __init__(self, jobs: int, *, may_fork: bool = False) -> None:
        self._count = (jobs if jobs > 0 else cpu_count()) - 1
        self._forks = may_fork and sys.platform == "linux"
        if self._forks:
            self._worthwhile = _SECONDS_WORTH_A_FORK * self._count**0.5
        else:
            self._worthwhile = _SECONDS_WORTH_A_START
        self._executor: ProcessPoolExecutor | None = None
        self._submitted: list[Future[Any]] = []  # the first only shows that the workers are up
        self._seconds_alone, self._batch = 0.0, 1

    def close(self) -> None:
        if self._executor is not None:
            # loky's own thread crashes if it is shut down before it has picked up a submitted task.
            while not all(future.running() or future.done() for future in self._submitted):
                time.sleep(0.001)
            self._executor.shutdown(wait=True, kill_workers=True)
            self._executor = None

    def map(self, work: Callable[[Task], Value], tasks: Sequence[Task]) -> Iterator[tuple[int, Value]]:
        """Yield each task's position and result, in the order in which they finish."""
        waiting = deque(enumerate(tasks))
        finished: SimpleQueue[tuple[int, Value] | Exception] = SimpleQueue()
        # Workers that are already up join at once, or two long tasks would run one after the other.
        is_shared = self._executor is not None and len(tasks) > 1
        if is_shared:
            self._share(work, waiting, finished)
        try:
            for _ in tasks:
                for number, task in _take(waiting, 1 if finished.empty() else 0):
                    started = time.perf_counter()
                    finished.put((number, work(task)))
                    seconds = time.perf_counter() - started
                    self._seconds_alone += seconds
                    self._batch = max(1, int(_SECONDS_A_BATCH / seconds))
                    if not is_shared and self._seconds_alone + seconds * len(waiting) > self._worthwhile:
                        is_shared = True
                        self._share(work, waiting, finished)
                result = finished.get()
                if isinstance(result, Exception):
                    raise result
                yield result
        except BaseException:
            waiting.clear()
            self.close()
            raise

    def _share(self, work: Callable[[Any], Any], waiting: deque[Any], finished: SimpleQueue[Any]) -> None:
        helpers = min(self._count, len(waiting))
        if helpers < 1:
            return
        if self._executor is None:
            if self._forks:
                how: dict[str, Any] = {"context": multiprocessing.get_context("fork")}
            else:
                how = {"env": _ONE_THREAD}
            self._executor = ProcessPoolExecutor(self._count, initializer=_prepare, initargs=(os.getpid(),), **how)
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of a fork beside idle threads
                self._submitted = [self._executor.submit(int)]
        del self._submitted[1:]
        executor, ready = self._executor, self._submitted[0]

        def feed() -> None:
            try:
                # Take no task until a worker is up, so that this process never waits for one to start.
                ready.result()
                while tasks := _take(waiting, max(1, min(self._batch, len(waiting) // (2 * helpers + 2)))):
                    self._submitted.append(future := executor.submit(_run_batch, work, tasks))
                    for result in future.result():
                        finished.put(result)
            except BrokenExecutor:
                finished.put(RefitError("A worker process died, perhaps for lack of memory. Try again with --jobs 1."))
            except PicklingError as error:
                finished.put(RefitError(f"The model cannot be sent to a worker: {one_line(error)}. Use --jobs 1."))
            except Exception as error:  # raised again by `map`, as it would have been in this process
                finished.put(error)

        for _ in range(helpers):
            Thread(target=feed, daemon=True).start()


def is_safe_to_fork(models: Iterable[Any]) -> bool:
    """Other libraries keep threads of their own, which a forked process would wait for in vain."""

    def is_known(item: Any) -> bool:
        return str(getattr(item, "__module__", "")).split(".")[0] in _KNOWN_TO_FORK

    def code_in(value: Any) -> list[Any]:
        if isinstance(value, dict):
            return code_in(list(value.values()))
        if isinstance(value, list | tuple):
            return [code for item in value for code in code_in(item)]
        return [value] if callable(value) else []

    return all(
        is_known(type(part)) and all(map(is_known, code_in(part.get_params(deep=False))))
        for model in models
        for part in walk_estimators(model)
    )


def _take(waiting: deque[Any], most: int) -> list[Any]:
    taken = []
    with contextlib.suppress(IndexError):
        for _ in range(most):
            taken.append(waiting.popleft())
    return taken


def _prepare(parent: int) -> None:
    # Ctrl-C reaches every process; the parent alone answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.stdout, sys.stderr = (
        sys.__stdout__,
        sys.__stderr__,
    )  # a fork inherits a notebook's stand-ins, which loky cannot use
    Thread(target=_end_with, args=(parent,), daemon=True).start()
    import_module("auditor.refit.job")


def _end_with(parent: int) -> None:
    """A parent that is killed cannot dismiss its workers."""
    while sys.platform == "win32" or os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _run_batch(work: Callable[[Any], Any], tasks: list[tuple[int, Any]]) -> list[tuple[int, Any]]:
    return [(number, work(task)) for number, task in tasks]
