"""Finding one's way around a fitted model."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

from sklearn.pipeline import Pipeline


def is_frozen(estimator: Any) -> bool:
    return type(estimator).__name__ == "FrozenEstimator"


def is_search(estimator: Any) -> bool:
    return "best_estimator_" in getattr(estimator, "__dict__", ())


def is_skipped(step: Any) -> bool:
    return step is None or isinstance(step, str)


def is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def is_supervised_selector(step: Any) -> bool:
    return hasattr(step, "get_support") and type(step).__name__ != "VarianceThreshold"


def pipeline_steps(model: Any) -> list[Any]:
    """Return the fitted steps that a row passes through, with pipelines and searches opened up."""
    if is_skipped(model):
        return []
    if is_frozen(model):
        return pipeline_steps(model.estimator)
    if is_search(model):
        return pipeline_steps(model.best_estimator_)
    if isinstance(model, Pipeline):
        return [link for _, step in model.steps for link in pipeline_steps(step)]
    return [model]


def walk_estimators(model: Any) -> Iterator[Any]:
    """Yield every estimator inside a model, fitted copies and unfitted templates alike."""
    waiting, seen = [model], set()
    while waiting:
        item = waiting.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, list | tuple):
            waiting.extend(reversed(item))
        elif isinstance(item, dict):
            waiting.extend(item.values())
        elif hasattr(item, "get_params") and not isinstance(item, type):
            yield item
            waiting.extend(vars(item).values())


def describe(model: Any) -> str:
    steps = " → ".join(type(step).__name__ for step in pipeline_steps(model))
    if is_search(model):
        return f"{type(model).__name__} over {steps}"
    return steps


def frozen_steps(model: Any) -> list[Any]:
    return [step for part in walk_estimators(model) if is_frozen(part) for step in pipeline_steps(part)]


def is_unseeded(model: Any) -> bool:
    """Return whether any part has a seed that was left unset. CatBoost's default seed is fixed."""
    return any(not isinstance(vars(part).get("random_state", 0), Integral) for part in walk_estimators(model))


def is_plain_pipeline(model: Any) -> bool:
    """Return whether running the steps one by one is the same as running the model; a subclass may differ."""
    return isinstance(model, Pipeline) and type(model).__module__ in ("sklearn.pipeline", "imblearn.pipeline")


def output_config(step: Any) -> dict[str, str]:
    """Return what `set_output` has set on the step."""
    return dict(getattr(step, "_sklearn_output_config", {}))
