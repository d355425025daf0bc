"""The functions that instrumented code calls, which carry row identities from operands to results."""

from __future__ import annotations

import builtins
import contextlib
import threading
from dataclasses import replace
from typing import Any

import numpy as np

from . import inference, replay
from .calls import intercepted
from .digests import add_digest
from .instrument import PREFIX
from .rows import UNKNOWN, Rows, Site, Step, is_pandas, length_of
from .scoring import note_comparison
from .state import Watch

_SCALARS = frozenset([int, float, str, bool, type(None), np.float64, np.int64, np.bool_])
_MAX_PIECES = 1000
Operands = list[tuple[Any, Rows]]


class _Key:
    def __getitem__(self, key: Any) -> Any:
        return key


class Follower:
    def __init__(self, watch: Watch) -> None:
        self._watch, self._operands, self._known = watch, watch.operands, watch.registry.known
        self._thread, self._held = threading.get_ident(), list[Any]()

    def install(self) -> None:
        hooks = {name: getattr(self, name) for name in ("see", "done", "item", "callee", "hold", "wrote")}
        for name, hook in (hooks | {"mark": self._operands.__len__, "key": _Key()}).items():
            setattr(builtins, PREFIX + name, hook)

    def _is_passive(self) -> bool:
        return self._watch.is_inside or threading.get_ident() != self._thread

    def see(self, value: Any) -> Any:
        if id(value) in self._known:
            self._push(value)
        elif type(value) in (list, tuple) and 0 < len(value) <= _MAX_PIECES and id(value[0]) in self._known:
            for item in value:
                self._push(item)
        return value

    def _push(self, value: Any) -> None:
        if not self._is_passive() and (rows := self._watch.registry.get(value)) is not None:
            self._operands.append((value, rows))

    def callee(self, number: int, function: Any) -> Any:
        if self._is_passive():
            return function
        return intercepted(self._watch, self._watch.sites[number], function)

    def hold(self, value: Any) -> Any:
        self._held[:] = [value]
        return value

    def item(self, number: int, mark: int, base: Any, key: Any) -> Any:
        return self.done(number, mark, base[key], base, key)

    def done(self, number: int, mark: int, result: Any, *subscript: Any) -> Any:
        if (len(self._operands) <= mark and id(result) not in self._known) or self._is_passive():
            return result
        watch, site, operands = self._watch, self._watch.sites[number], self._operands[mark:]
        del self._operands[mark:]
        # Whatever an unusual value does here, the script must go on, with that value's rows unknown.
        with contextlib.suppress(Exception):
            if operands and type(result) not in _SCALARS and watch.registry.get(result) is None:
                result = self._follow(site, result, operands, subscript)
            add_digest(watch, site, result)
        note_comparison(watch, site, operands, result)
        if site.is_nested:
            if watch.registry.get(result) is not None:
                self._push(result)
            else:  # such as a groupby, whose rows come back in its result
                self._operands.extend(operands)
                self.see(result)
        return result

    def _follow(self, site: Site, result: Any, operands: Operands, subscript: tuple[Any, ...]) -> Any:
        watch, length = self._watch, length_of(result)
        if length is None:
            if type(result).__module__.startswith("statsmodels."):
                watch.registry.set(result, operands[0][1])
            if type(result) is tuple:
                for item in result:
                    self._follow(site, item, operands, ())
            return result
        source, rows = operands[0]
        if site.name in ("split", "array_split") and type(result) is list and isinstance(source, np.ndarray):
            return self._cut(site, result, rows)
        if site.name in inference.STACKS and len(operands) > 1 and length == sum(len(each.ids) for _, each in operands):
            return self._stack(site, result, [each for _, each in operands])
        if (subscript and subscript[0] is source and not is_pandas(source)) or (subscript and site.name == "iloc"):
            positions = inference.positions_by_key(subscript[1], len(rows.ids))
        elif subscript and watch.registry.get(subscript[0]) is None and site.name != "loc":
            # A lookup by row, such as `labels[predicted]`, has the rows of its key.
            source, rows = operands[-1]
            positions = slice(None) if len(rows.ids) == length else None
        else:
            source, rows = next((each for each in operands if len(each[1].ids) == length), operands[0])
            if site.name in inference.MOVES_ROWS and is_pandas(operands[0][0]):
                source, rows = operands[0]
            positions = inference.positions_of(result, source, "item" if subscript else site.name)
        if positions is None or len(rows.ids[positions]) != length:
            return result
        if not np.array_equal(rows.ids[positions], rows.ids):
            return replay.moved(watch, site, result, source, rows, positions)
        alongside = [rows] if subscript else [each for _, each in operands if len(each.ids) == length]
        watch.registry.set(result, self._joined(result, rows, alongside))
        return result

    def _joined(self, result: Any, rows: Rows, alongside: list[Rows]) -> Rows:
        for other in alongside:
            replay.link(self._watch, rows.ids, other.ids)
        return replace(
            rows,
            names=inference.column_names(result, rows.names),
            predictions=rows.predictions.union(*(each.predictions for each in alongside)),
            transforms=rows.transforms.union(*(each.transforms for each in alongside)),
        )

    def _stack(self, site: Site, result: Any, pieces: list[Rows]) -> Any:
        ids = np.concatenate([each.ids for each in pieces])
        steps = frozenset().union(*(each.steps for each in pieces))
        if len(distinct := np.unique(ids)) < sum(len(np.unique(each.ids)) for each in pieces):
            steps |= self._watch.add_step(Step(site.next_key(), site, site.name, distinct, ids))
        predictions = frozenset().union(*(each.predictions for each in pieces))
        transforms = frozenset().union(*(each.transforms for each in pieces))
        names = inference.column_names(result, pieces[0].names)
        self._watch.registry.set(result, Rows(ids, names, predictions, transforms, steps))
        return result

    def _cut(self, site: Site, pieces: list[Any], rows: Rows) -> Any:
        ends = np.cumsum([len(each) for each in pieces])
        for piece, ids in zip(pieces, np.split(rows.ids, ends[:-1])) if ends[-1] == len(rows.ids) else ():
            self._watch.registry.set(piece, replace(rows, ids=ids))
        return pieces

    def wrote(self, number: int, base: Any, key: Any) -> None:
        if type(base) in _SCALARS or self._is_passive() or not self._held:
            return
        watch, value = self._watch, self._held.pop()
        rows, written = watch.registry.get(base), watch.registry.get(value)
        with contextlib.suppress(Exception):
            if written is not None and (rows is not None or isinstance(base, np.ndarray) or is_pandas(base)):
                rows = rows or Rows(np.full(len(base), UNKNOWN))
                ids = rows.ids.copy()
                if (ids == UNKNOWN).any() and len(written.ids) == len(ids[slice(None) if key is None else key]):
                    ids[slice(None) if key is None else key] = written.ids
                rows = replace(rows, ids=ids)
            if rows is not None:
                watch.registry.set(base, self._joined(base, rows, [written] if written else []))
                add_digest(watch, watch.sites[number], base)
