"""Fitting many settings of one model on the same rows, with no step fitted twice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor

from auditor.evidence.predictions import is_plain_pipeline, own_copy
from auditor.inputs.anatomy import is_sampler, is_skipped
from auditor.stats.types import Array

Settings = dict[str, Any]
_ONLY_STEP = "model"
_FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)


@dataclass(frozen=True)
class Rows:
    train: Any
    labels: Array
    test: Any


@dataclass(frozen=True)
class Fitted:
    """A candidate's last step, and the test rows as it takes them. Use it before asking for the next."""

    number: int
    model: Any
    test: Any


@dataclass(frozen=True)
class Failed:
    number: int
    error: Exception


def fit_candidates(template: Any, candidates: Sequence[Settings], rows: Rows) -> Iterator[Fitted | Failed]:
    steps = template.steps if is_plain_pipeline(template) else []
    names = {name for name, _ in steps}
    if not steps or any(key.split("__")[0] not in names for settings in candidates for key in settings):
        steps = [(_ONLY_STEP, template)]
        candidates = [{f"{_ONLY_STEP}__{key}": value for key, value in each.items()} for each in candidates]
    return _descend(steps, dict(enumerate(candidates)), rows)


def _descend(steps: list[tuple[str, Any]], candidates: dict[int, Settings], rows: Rows) -> Iterator[Fitted | Failed]:
    (name, template), later = steps[0], steps[1:]
    own = {
        number: {key: value for key, value in settings.items() if key.split("__")[0] == name}
        for number, settings in candidates.items()
    }
    if not later:
        yield from _fit_last(name, template, own, rows)
        return
    for numbers in _alike(own):
        try:
            passed_on = _apply(_configured(name, template, own[numbers[0]]), rows)
        except Exception as error:
            yield from (Failed(number, error) for number in numbers)
        else:
            yield from _descend(later, {number: candidates[number] for number in numbers}, passed_on)


def _alike(candidates: dict[int, Settings], *, but_for: str = "") -> list[list[int]]:
    # A grid hands the same objects to each candidate, so identity compares values of any type.
    groups = defaultdict(list)
    for number, settings in candidates.items():
        groups[frozenset((key, id(value)) for key, value in settings.items() if key != but_for)].append(number)
    return list(groups.values())


def _configured(name: str, template: Any, settings: Settings) -> Any:
    step = clone(settings.get(name, template), safe=False)
    inner = {key.removeprefix(f"{name}__"): value for key, value in settings.items() if key != name}
    return step.set_params(**clone(inner, safe=False)) if inner else step


def _apply(step: Any, rows: Rows) -> Rows:
    if is_skipped(step):
        return rows
    if is_sampler(step):
        train, labels = step.fit_resample(rows.train, rows.labels)
        return Rows(train, labels, rows.test)
    train, test = own_copy(rows.train), own_copy(rows.test)
    if hasattr(step, "fit_transform"):
        return Rows(step.fit_transform(train, rows.labels), rows.labels, step.transform(test))
    return Rows(step.fit(train, rows.labels).transform(train), rows.labels, step.transform(test))


def _fit_last(name: str, template: Any, candidates: dict[int, Settings], rows: Rows) -> Iterator[Fitted | Failed]:
    size = f"{name}__n_estimators"
    for numbers in _alike(candidates, but_for=size):
        model: Any = None
        for number in sorted(numbers, key=lambda number: candidates[number].get(size) or 0):
            try:
                if _can_grow(model) and size in candidates[number]:
                    model.set_params(warm_start=True, n_estimators=candidates[number][size])
                else:
                    model = _configured(name, template, candidates[number])
                fitted = model.fit(rows.train, rows.labels)
            except Exception as error:
                model = None
                yield Failed(number, error)
            else:
                yield Fitted(number, fitted, rows.test)


def _can_grow(model: Any) -> bool:
    """A seeded forest's first trees are the same whatever its size, so a small one grows into a larger."""
    return type(model) in _FORESTS and isinstance(model.random_state, int)
