"""Sending the refits to a Dask cluster, through joblib."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

import pandas as pd
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import ThreadpoolController

from auditor.errors import InputError, RefitError, one_line
from auditor.inputs.design import Split
from auditor.refit.job import Job, Result
from auditor.version import VERSION, library_versions

_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER = 10, 60
_TRIES = 6


class _Holder:
    """Keeps a table in one worker's memory, for as long as the client lasts.

    It runs as an actor, since Dask's Active Memory Manager drops all but one copy of scattered data when it is idle.
    """

    def __init__(self, token: str, table: pd.DataFrame) -> None:
        self.table = table
        _HOLDERS[token, import_module("distributed").get_worker().address] = self


_HOLDERS: WeakValueDictionary[tuple[str, str], _Holder] = WeakValueDictionary()


@dataclass
class _Placed:
    table: pd.DataFrame
    token: str = field(default_factory=lambda: uuid4().hex)
    holders: dict[str, Any] = field(default_factory=dict)  # each worker's future, by its address


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            self._dask = import_module("distributed")
        except ImportError:
            raise InputError("--scheduler needs one more package: pip install distributed") from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client = self._dask.Client(address, timeout=_SECONDS_TO_CONNECT)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach the scheduler {address}: {one_line(error)}. Check the address.") from None
        self._placed: list[_Placed] = []
        try:
            self._client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
            self._client.run(_refuse_other_versions, _versions())
        except Exception as error:
            self.close()
            raise InputError(f"The workers of {address} cannot run this audit: {one_line(error)}.") from None

    def close(self) -> None:
        self._placed.clear()
        self._client.close()

    def map(self, job: Job, splits: Sequence[Split]) -> Iterator[tuple[int, Result]]:
        """Dask runs a lost worker's tasks again, but gives up on those whose data was lost with it."""
        waiting = dict(enumerate(splits))
        for _ in range(_TRIES):
            try:
                for number, result in self._run(job, dict(waiting)):
                    if result is not None:  # or else its worker is new, and the next try gives it the table
                        del waiting[number]
                        yield number, result
                if not waiting:
                    return
            except CancelledError:
                self._placed.clear()
            except RefitError:
                raise
            except Exception as error:
                raise RefitError(f"The cluster failed: {one_line(error)}. Try again without --scheduler.") from None
        raise RefitError("The cluster kept losing its workers. Try again without --scheduler.")

    def _run(self, job: Job, splits: dict[int, Split]) -> Iterator[tuple[int, Result | None]]:
        self._client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        token, rest = self._place(job.taken), self._scatter(replace(job, taken=pd.DataFrame()))
        versions = _versions()
        with parallel_config(backend="dask", client=self._client):
            calls = (delayed(_fit)(rest, token, number, split, versions) for number, split in splits.items())
            yield from Parallel(n_jobs=-1, return_as="generator_unordered")(calls)

    def _place(self, table: pd.DataFrame) -> str:
        """Send the table to each worker that lacks it, and return the token that it is held under."""
        placed = next((each for each in self._placed if each.table.equals(table)), None)
        if placed is None:
            self._placed.append(placed := _Placed(table))
        if lacking := [address for address in self._client.nthreads() if address not in placed.holders]:
            sent = self._scatter(table)
            for address in lacking:
                placed.holders[address] = self._client.submit(
                    _Holder, placed.token, sent, workers=[address], allow_other_workers=True, actor=True, pure=False
                )
            self._dask.wait([placed.holders[address] for address in lacking])
        return placed.token

    def _scatter(self, value: object) -> Any:
        return self._client.scatter([value], hash=False, broadcast=True)[0]


def _fit(job: Job, token: str, number: int, split: Split, versions: dict[str, str]) -> tuple[int, Result | None]:
    """Return the split's number and its result, which is None if this worker does not hold the table."""
    _refuse_other_versions(versions)  # a worker may have joined since the start
    if (holder := _HOLDERS.get((token, import_module("distributed").get_worker().address))) is None:
        return number, None
    _thread_pools().limit(limits=1)  # threads inside a fit could change the last digits of a sum
    return number, replace(job, taken=holder.table)(split)


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


@cache
def _versions() -> dict[str, str]:
    return {"auditor": VERSION} | library_versions()


def _refuse_other_versions(wanted: dict[str, str]) -> None:
    for name, own in _versions().items():
        if own != wanted[name]:
            raise RefitError(f"A worker has {name} {own}, and could score differently. Install {wanted[name]} there.")
