"""The scores that a run gave: each evaluation, and the mean of each set of folds."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.lineage.watched.observation import Evaluation, Fit, Observation, Place
from auditor.stats.types import Array

_MIN_ROWS = 10


@dataclass(frozen=True, eq=False)
class Score:
    seen: Observation
    numbers: tuple[int, ...]  # of its evaluations

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        return [self.seen.evaluations[number] for number in self.numbers]

    @property
    def place(self) -> Place:
        return self.evaluations[0].place

    @property
    def is_inner(self) -> bool:
        """Whether it is a search's best inner score, which has no predictions."""
        return self.evaluations[0].search is not None

    @cached_property
    def fits(self) -> list[Fit]:
        numbers = [each.search for each in self.evaluations]
        numbers += [part.fit for each in self.evaluations for part in each.parts]
        return [self.seen.fits[number] for number in dict.fromkeys(numbers) if number is not None]

    @property
    def model(self) -> str:
        if self.fits:
            return self.fits[0].name
        return "an unknown model"

    @property
    def is_cross_validated(self) -> bool:
        return len(self.numbers) > 1 or len(self.evaluations[0].parts) > 1 or self.is_inner

    @cached_property
    def ids(self) -> Array | None:
        """The ids of the scored rows, in order, or None if any were lost."""
        if any(each.ids is None for each in self.evaluations):
            return None
        return np.concatenate([each.ids for each in self.evaluations])

    @cached_property
    def row_set(self) -> bytes | None:
        if self.ids is None:
            return None
        return np.unique(self.ids).tobytes()

    @cached_property
    def was_fitted_on(self) -> Array:
        """For each scored row, whether the fit that predicted it had learned from it."""
        flags = []
        for evaluation in self.evaluations:
            own = np.zeros(len(evaluation.truth), bool)
            for part in evaluation.parts:
                if part.fit is not None and (trained := self.seen.fits[part.fit].ids) is not None:
                    own[part.positions] = np.isin(evaluation.ids[part.positions], trained)
            flags.append(own)
        return np.concatenate(flags)

    @property
    def is_held_out(self) -> bool:
        return not self.is_inner and self.was_fitted_on.mean() < 0.5

    def describe_rows(self) -> str:
        rows = sum(len(each.truth) for each in self.evaluations)
        if self.is_inner:
            return f"a search's inner folds of {rows:,} rows"
        if not self.is_held_out:
            return f"{rows:,} rows that it was fitted on"
        if self.is_cross_validated:
            folds = sum(max(1, len(each.parts)) for each in self.evaluations)
            return f"{folds} folds of {rows if self.ids is None else len(np.unique(self.ids)):,} rows"
        return f"{rows:,} test rows"


def scores_of(seen: Observation) -> list[Score]:
    """Return every score in the order in which it was complete. A mean comes after its folds."""
    groups: list[tuple[int, ...]] = [(number,) for number, each in enumerate(seen.evaluations) if each.batch is None]
    series: dict[object, list[int]] = defaultdict(list)
    for number, each in enumerate(seen.evaluations):
        score = Score(seen, (number,))
        if each.batch is not None:
            series[each.batch].append(number)
        elif each.ids is not None and score.is_held_out:
            settings = str([fit.settings for fit in score.fits if fit.search is None])
            series[each.key.partition("#")[0], score.model, settings].append(number)
            series[each.key.partition("#")[0], score.model].append(number)
    for key, numbers in series.items():
        if isinstance(key, str):
            groups += [*((number,) for number in numbers), tuple(numbers)]
        elif len({Score(seen, (number,)).row_set for number in numbers}) > 1:
            groups += [tuple(each) for each in (*repeats_of(seen, numbers), numbers) if _are_folds(seen, each)]
    scores = [Score(seen, numbers) for numbers in sorted(set(groups), key=lambda each: (each[-1], len(each)))]
    return [score for score in scores if sum(len(each.truth) for each in score.evaluations) >= _MIN_ROWS]


def folds_of_means(scores: list[Score]) -> set[Score]:
    """Return the single scores that are also part of a mean."""
    in_a_mean = {number for score in scores if len(score.numbers) > 1 for number in score.numbers}
    return {score for score in scores if len(score.numbers) == 1 and score.numbers[0] in in_a_mean}


def repeats_of(seen: Observation, numbers: list[int] | tuple[int, ...]) -> list[list[int]]:
    """Return the evaluations cut into runs, in none of which a row is scored twice."""
    repeats: list[list[int]] = [[]]
    covered: set[int] = set()
    for number in numbers:
        ids = seen.evaluations[number].ids
        own = set() if ids is None else set(ids.tolist())
        if covered & own:
            repeats.append([])
            covered = set()
        repeats[-1].append(number)
        covered |= own
    return repeats


def _are_folds(seen: Observation, numbers: list[int]) -> bool:
    """One model that is scored on validation rows and then on test rows gives two scores, and no mean."""
    fits = Score(seen, tuple(numbers)).fits
    return len(numbers) > 1 and len(fits) in (0, len(numbers))
