"""Which rows each step of the saved model was fitted on."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from auditor.errors import RefitError
from auditor.estimators.calls import call_model, quietly, take
from auditor.estimators.introspection import is_sampler, is_supervised_selector, pipeline_steps, walk_estimators
from auditor.estimators.training_rows import rows_seen
from auditor.estimators.training_statistics import learned_numbers
from auditor.lineage.vocabulary import SUPERVISED_TRANSFORM
from auditor.refit.cache import RefitCache, cached
from auditor.stats.types import Array
from auditor.tasks.predict import predict

Origin = Literal["training", "all", "unknown"]

# A refit on the right rows differs from the saved step by a solver's tolerance at most.
_MUCH_CLOSER = 0.05
_SAME = 1e-7  # the precision of float32
_PROBE_ROWS = 500  # enough to tell two fits apart


@dataclass(frozen=True)
class Step:
    position: int
    name: str
    origin: Origin
    selects: bool
    uses_outcome: bool


@dataclass(frozen=True)
class Provenance:
    transformers: list[Step]
    last_input: Any  # the table as the last step takes it, or None if a sampler comes before it

    @property
    def fitted_on_all(self) -> list[Step]:
        return [step for step in self.transformers if step.origin == "all"]


@cached
def provenance(refits: RefitCache) -> Provenance:
    """Refit each transformer on all rows and on the training rows, and see which one the saved step equals."""
    case = refits.case
    transformers = pipeline_steps(case.model.estimator)[:-1]
    features, steps, is_resampled = case.features(), [], False
    for position, step in enumerate(transformers):
        if is_sampler(step):
            is_resampled = True
            continue
        if is_resampled:
            origin: Origin = "unknown"
        else:
            origin = _origin(refits, step, features, is_last=False)
        selects = any(is_supervised_selector(part) for part in walk_estimators(step))
        is_supervised = any(SUPERVISED_TRANSFORM.fullmatch(type(part).__name__) for part in walk_estimators(step))
        steps.append(Step(position, type(step).__name__, origin, selects, selects or is_supervised))
        with quietly():
            features = call_model(step.transform, features)
    return Provenance(steps, None if is_resampled else features)


@cached
def last_steps_origin(refits: RefitCache) -> Origin:
    """Return which rows the learner itself was fitted on. It is asked apart, since it can cost two whole fits."""
    if (features := provenance(refits).last_input) is None:
        return "unknown"
    return _origin(refits, pipeline_steps(refits.case.model.estimator)[-1], features, is_last=True)


def is_known_to_have_left_rows_out(refits: RefitCache) -> bool:
    """Return whether the learner remembers just the training rows, which shows without a refit."""
    case = refits.case
    seen = rows_seen(pipeline_steps(case.model.estimator)[-1])
    return seen == case.training_rows < case.rows and provenance(refits).last_input is not None


def _origin(refits: RefitCache, step: Any, features: Any, *, is_last: bool) -> Origin:
    case, labels = refits.case, refits.case.outcome.labels
    seen = rows_seen(step)
    if seen is not None and case.training_rows < case.rows and seen in (case.training_rows, case.rows):
        if seen == case.rows:
            return "all"
        return "training"
    probe = take(features, np.linspace(0, case.rows - 1, min(case.rows, _PROBE_ROWS)).astype(int))

    def behaviour(fitted: Any) -> Array:
        with quietly():
            if is_last:
                return predict(fitted, probe, case.outcome).scores
            return learned_numbers(fitted, probe)

    saved = behaviour(step)

    def distance(rows: Array) -> float:
        try:
            refit = behaviour(refits.fit_step(step, take(features, rows), labels[rows]))
        except RefitError:
            return np.inf
        if refit.shape == saved.shape:
            return float(np.abs(refit - saved).mean() / (np.abs(saved).mean() or 1))
        return np.inf

    from_all = distance(np.arange(case.rows))
    if case.split is None:
        # With nothing to compare against, an equal refit counts only if other rows would have changed it.
        other_rows = np.random.default_rng(case.options.seed).permutation(case.rows)[: case.rows * 4 // 5]
        if from_all < _SAME and from_all < _MUCH_CLOSER * distance(other_rows):
            return "all"
        return "unknown"
    from_training = distance(case.split.train)
    if _is_match(from_all, from_training):
        return "all"
    if _is_match(from_training, from_all):
        return "training"
    return "unknown"


def _is_match(distance: float, other: float) -> bool:
    return distance < _SAME < other or (np.isfinite(other) and other > _SAME and distance < _MUCH_CLOSER * other)
