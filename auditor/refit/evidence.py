"""Decorators that keep a piece of evidence in the cache, so that checks share it in any order."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from auditor.refit.cache import RefitCache

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")
Gather = Callable[Concatenate[RefitCache, Arguments], Value]


def cached_per_claim(gather: Gather[Arguments, Value]) -> Gather[Arguments, Value]:
    """Gather a piece of evidence once for each claim, however many checks ask for it."""
    return _remembering(gather, lambda refits: refits.case.stated_claim)


def cached(gather: Gather[Arguments, Value]) -> Gather[Arguments, Value]:
    """Gather evidence that does not depend on the claimed score once for all claims."""
    return _remembering(gather, lambda refits: None)


def _remembering(gather: Gather[Arguments, Value], scope: Callable[[RefitCache], object]) -> Gather[Arguments, Value]:
    @wraps(gather)
    def remembered(refits: RefitCache, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        key = (gather, id(scope(refits)), arguments, frozenset(keywords.items()))
        if key not in refits.memory:
            refits.memory[key] = gather(refits, *arguments, **keywords)
        value: Value = refits.memory[key]
        return value

    return remembered
