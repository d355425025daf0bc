"""Harmless stand-ins for objects that ordinary models hold, but that are unsafe to unpickle."""

from numbers import Real
from typing import Any

import scipy.stats


class Inert:
    """Takes any arguments and state, and does nothing with them."""

    state: Any = None

    def __init__(self, *arguments: object) -> None:
        pass

    def __setitem__(self, key: object, value: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.state = state


class FrozenDistribution:
    """Turns into a scipy distribution rebuilt from its name and numbers.

    A real one executes a string from the file as it loads.
    """

    def __setstate__(self, state: dict[str, Any]) -> None:
        family = vars(scipy.stats).get(state["dist"].state["name"])
        numbers = [*state["args"], *state["kwds"].values()]
        is_family = isinstance(family, scipy.stats.rv_continuous | scipy.stats.rv_discrete)
        if family is None or not is_family or not all(isinstance(each, Real) for each in numbers):
            raise ValueError("it holds a distribution that is not one of scipy's")
        rebuilt = family(*state["args"], **state["kwds"])
        self.__class__, self.__dict__ = type(rebuilt), vars(rebuilt)


def _method_of_substitute(owner: object, name: str) -> Inert:
    if not isinstance(owner, Inert):
        raise ValueError(f"it looks up the attribute '{name}' as it loads, which only --trust allows")
    return Inert()


_FROZEN = ("rv_frozen", "rv_continuous_frozen", "rv_discrete_frozen")
_BY_NAME = {
    **{("scipy.stats._distn_infrastructure", name): FrozenDistribution for name in _FROZEN},
    # A pipeline's cache would write to, and unpickle from, a path that the file chooses.
    ("joblib.memory", "Memory"): Inert,
    ("joblib._store_backends", "FileSystemStoreBackend"): Inert,
    # Discrete distributions hold these two.
    ("numpy", "vectorize"): Inert,
    ("builtins", "getattr"): _method_of_substitute,
}


def find(module: str, name: str) -> tuple[Any] | None:
    if module in ("scipy.stats._continuous_distns", "scipy.stats._discrete_distns") and name.endswith("_gen"):
        return (Inert,)
    if (module, name) in _BY_NAME:
        return (_BY_NAME[module, name],)
    return None
