"""Fitting many settings of one model on the same rows, with no step fitted twice."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from numbers import Integral, Number
from typing import Any

from sklearn.base import clone
from sklearn.svm import SVC, NuSVC

from auditor.errors import RefitError
from auditor.estimators.calls import call_model
from auditor.estimators.introspection import is_plain_pipeline
from auditor.estimators.libraries.base import Settings
from auditor.refit.fast_search.rounds import SIZE_SETTINGS, fit_each_size, size_setting
from auditor.refit.fast_search.steps import Fitted, Rows, fit_last, pass_through

CandidateFit = tuple[int, Fitted | RefitError]
# What each beginning of the pipeline made of one set of rows.
Memo = dict[tuple[Hashable, ...], Rows | RefitError]
_ONLY_STEP = "model"


class Candidates:
    """Each is known by its number, and has its settings divided among the model's steps."""

    def __init__(self, model: Any, settings: Sequence[Settings], *, needs_probabilities: bool = True) -> None:
        steps = model.steps if is_plain_pipeline(model) else []
        names = {name for name, _ in steps}
        if not steps or any(key.split("__")[0] not in names for each in settings for key in each):
            steps = [(_ONLY_STEP, model)]
            settings = [{f"{_ONLY_STEP}__{key}": value for key, value in each.items()} for each in settings]
        self._steps, self._needs_probabilities = steps, needs_probabilities
        self._own = [
            [{key: value for key, value in each.items() if key.split("__")[0] == name} for name, _ in steps]
            for each in settings
        ]
        self._sizes = [self._size(number) for number in range(len(settings))]
        self._keys = [
            tuple(_key(own, but_for=size and f"{steps[-1][0]}__{size[0]}") for own in by_step)
            for by_step, size in zip(self._own, self._sizes, strict=True)
        ]

    def family(self, number: int) -> list[int]:
        """Return the candidates that come out of the same fit as this one."""
        return [other for other, key in enumerate(self._keys) if key == self._keys[number]]

    def fit(self, numbers: Iterable[int], rows: Rows, memo: Memo | None = None) -> Iterator[CandidateFit]:
        """Use each result before asking for the next. A `memo` keeps the early steps' work for a later call."""
        return self._descend(0, list(numbers), rows, memo)

    def _descend(self, depth: int, numbers: list[int], rows: Rows, memo: Memo | None) -> Iterator[CandidateFit]:
        groups = defaultdict(list)
        for number in numbers:
            groups[self._keys[number][: depth + 1]].append(number)
        for key, alike in groups.items():
            if depth == len(self._steps) - 1:
                yield from self._fit_family(alike, rows)
                continue
            passed_on = (memo or {}).get(key)
            if passed_on is None:
                try:
                    passed_on = pass_through(self._configured(alike[0], depth), rows)
                except RefitError as error:
                    passed_on = error
            if memo is not None and self._keeps(memo):
                memo[key] = passed_on
            if isinstance(passed_on, RefitError):
                yield from ((number, passed_on) for number in alike)
            else:
                yield from self._descend(depth + 1, alike, passed_on, memo)

    def _keeps(self, memo: Memo) -> bool:
        """One candidate's steps are kept, and no more, so that memory does not grow with the grid."""
        return len(memo) < len(self._steps) - 1

    def _fit_family(self, numbers: list[int], rows: Rows) -> Iterator[CandidateFit]:
        sizes = {number: size for number in numbers if (size := self._sizes[number])}
        waiting = sorted(numbers, key=lambda number: sizes.get(number, ("", 0)))
        try:
            model = self._configured(waiting[0], -1)
            if type(model) in (SVC, NuSVC) and model.probability is True and not self._needs_probabilities:
                model.set_params(probability=False)  # five more fits, which change neither labels nor margins
            fits: Iterable[Fitted] = (
                fit_each_size(model, sizes[waiting[0]][0], [sizes[number][1] for number in waiting], rows)
                if sizes
                else [fit_last(model, rows)] * len(waiting)
            )
            for fitted in fits:
                yield waiting.pop(0), fitted
        except RefitError as error:
            yield from ((number, error) for number in waiting)

    def _configured(self, number: int, depth: int) -> Any:
        (name, template), settings = self._steps[depth], self._own[number][depth]
        step = call_model(clone, settings.get(name, template), safe=False)
        inner = {key.removeprefix(f"{name}__"): value for key, value in settings.items() if key != name}
        if inner:
            return call_model(step.set_params, **clone(inner, safe=False))
        return step

    def _size(self, number: int) -> tuple[str, int] | None:
        """Return the setting that counts the last step's members, and its value, if this candidate sets one."""
        name, settings = self._steps[-1][0], self._own[number][-1]
        if not any(f"{name}__{setting}" in settings for setting in SIZE_SETTINGS):
            return None
        setting = size_setting(self._configured(number, -1))
        size = settings.get(f"{name}__{setting}")
        if setting and isinstance(size, Integral) and int(size) > 0:
            return (setting, int(size))
        return None


def _key(settings: Settings, but_for: str | None) -> Hashable:
    """Return a key that is equal for settings that differ at most in `but_for`."""
    return frozenset((key, None if key == but_for else _identity(value)) for key, value in settings.items())


def _identity(value: object) -> Hashable:
    # A grid hands the same objects to each candidate, so any other type can be compared by identity.
    if isinstance(value, Number | str):
        return type(value), value
    return id(value)
