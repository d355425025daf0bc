"""Whether the model's columns were picked by their link to the outcome before the model saw them."""

import contextlib
from dataclasses import dataclass
from math import comb

import numpy as np

from auditor.detection import Clear, Detection, Found, NotAssessed
from auditor.errors import RefitError
from auditor.estimators.calls import quietly
from auditor.estimators.introspection import pipeline_steps
from auditor.estimators.recipe import RecipeMaker
from auditor.inputs.design import Holdout
from auditor.reconstruction.predictors import predictors
from auditor.refit.cache import RefitCache
from auditor.refit.evidence import cached
from auditor.refit.model_rankings import MODEL_BASED, by_own_importances
from auditor.refit.rankings import UNIVARIATE, Ranking
from auditor.refit.reselection import Reselection
from auditor.stats import selection_marks
from auditor.stats.association import filled
from auditor.stats.draws import ScoreDistribution
from auditor.stats.types import Array

_MAX_RESAMPLES, _MODEL_RESAMPLES = 300, 10  # the first resolves a p-value of 0.01; the second fit a model each
# So many resamples as good as the author's choice already show that it is no rarity.
_ENOUGH_HITS = 20
# With fewer ways to choose, no choice is surprising. With more cells, model-based rankings take too long.
_MIN_CHOICES, MAX_CELLS_FOR_MODELS = 200, 1_000_000
# Several tests are tried on every honest subset. These factors keep their false alarms near 1% in all.
_LEFTOVER_PENALTY, _NOISE_PENALTY = 3, 2
_MODELS_TESTED = 3  # each further one adds false alarms
# An exact match that an expert would make more often than this is no evidence at all.
_COMMON_CHANCE = 0.25


@dataclass(frozen=True)
class Choice:
    """How the model's columns compare with the top of the ranking that they resemble most."""

    reselection: Reselection
    overlap: int  # with the top columns on all rows
    training_overlap: int | None  # with the top columns on the known training rows
    p_in_advance: float  # that someone who knew the truth, but not these rows, would leave such marks
    p_unseen: float  # that any choice blind to the scored rows would
    by_leftovers: bool = False  # the evidence is in the columns left out, not in a ranking

    @property
    def count(self) -> int:
        return len(self.reselection.chosen)

    @property
    def is_exact(self) -> bool:
        return self.overlap == self.count


@dataclass(frozen=True, eq=False)
class _Standing:
    """Where the chosen columns stand in one ranking of some rows."""

    rows: Array
    merits: Array
    overlap: int
    depths: Array


@dataclass(frozen=True, eq=False)
class _Match:
    ranking: Ranking
    on_all: _Standing
    on_training: _Standing | None

    @property
    def best(self) -> _Standing:
        standings = filter(None, [self.on_training, self.on_all])
        return min(standings, key=lambda each: (each.overlap < len(each.depths), round(each.depths.mean(), 9)))

    @property
    def distance(self) -> tuple[bool, float]:
        return self.best.overlap < len(self.best.depths), round(float(self.best.depths.mean()), 9)


@dataclass(frozen=True, eq=False)
class _Pool:
    values: Array
    truth: Array
    chosen: Array
    train: Array | None
    rng: np.random.Generator
    groups: Array | None

    def standing(self, ranking: Ranking, rows: Array, chosen: Array) -> _Standing:
        merits = ranking.merits(self.values[rows], self.truth[rows], len(chosen))
        return _Standing(rows, merits, selection_marks.overlap(merits, chosen), selection_marks.depths(merits, chosen))

    def match(self, ranking: Ranking) -> _Match:
        on_all = self.standing(ranking, np.arange(len(self.truth)), self.chosen)
        return _Match(ranking, on_all, None if self.train is None else self.standing(ranking, self.train, self.chosen))

    def sample(self, rows: Array, share: float) -> Array:
        """Return a random share of the rows, or of their groups."""
        if self.groups is None:
            return self.rng.choice(rows, round(share * len(rows)), replace=False)
        groups = np.unique(self.groups[rows])
        return rows[
            np.isin(self.groups[rows], self.rng.choice(groups, max(1, round(share * len(groups))), replace=False))
        ]

    def p_value(self, ranking: Ranking, standing: _Standing, share: float) -> float:
        """Return how often a ranking on this share of the rows follows the full ranking as closely."""
        count, depth = len(self.chosen), float(standing.depths.mean())
        if 3 * standing.overlap <= count:
            return 1.0
        top = np.argsort(-standing.merits, kind="stable")[:count]

        def resampled_depth() -> float:
            some = self.sample(standing.rows, share)
            if len(set(self.truth[some])) == 1:
                return 0.0
            return float(self.standing(ranking, some, top).depths.mean())

        if ranking.fits_a_model:
            # Too slow to count rare cases, so fit a curve to a few.
            draws = ScoreDistribution(tuple(resampled_depth() for _ in range(_MODEL_RESAMPLES)))
            if min(draws.values) <= depth + 1e-9:
                p_value = 1.0
            else:
                p_value = draws.probability_between(-np.inf, depth)
            return max(p_value * (_NOISE_PENALTY if ranking.is_noisy else 1), 1 / (_MAX_RESAMPLES + 1))
        hits = 0
        for tries in range(1, _MAX_RESAMPLES + 1):
            hits += resampled_depth() <= depth + 1e-9
            if hits == _ENOUGH_HITS:
                return hits / tries
        return (hits + 1) / (_MAX_RESAMPLES + 1)


def unused_columns(refits: RefitCache) -> list[str]:
    return [name for name in refits.case.columns.candidates if name not in predictors(refits).columns]


@cached
def outside_choice(refits: RefitCache) -> Choice | None:
    """Return None if there was no choice to make among the numeric columns."""
    case = refits.case
    names = case.numeric(case.columns.candidates)
    chosen = tuple(name for name in names if name in predictors(refits).columns)
    if not 0 < len(chosen) < len(names) or not case.can_refit:
        return None
    train = case.split.train if case.split else None
    rng = np.random.default_rng(case.options.seed)
    positions = np.flatnonzero(np.isin(names, chosen))
    pool = _Pool(case.numbers(names), case.outcome.truth, positions, train, rng, case.structure.groups)
    with quietly():
        matches = _best_matches(pool, _own_rankings(refits))
        # Half of the rows stand to all of them as they stand to the truth, which an expert is credited with knowing.
        p_values = [pool.p_value(match.ranking, match.best, 0.5) for match in matches]
        by_ranking, closest = min(p_values), min(matches, key=lambda match: match.distance)
        if by_ranking <= refits.policy.rare_chance:
            by_leftovers = 1.0
        else:
            by_leftovers = _p_by_leftovers(refits, pool, closest)
        unseen = in_advance = min(by_ranking, by_leftovers)
        is_suspect = in_advance <= refits.policy.unusual_chance or closest.on_all.overlap == len(chosen)
        if isinstance(case.design, Holdout) and is_suspect:
            unseen = max(in_advance, _p_from_training_rows(refits, pool, closest))
    training_overlap = None
    if closest.on_training:
        training_overlap = closest.on_training.overlap
    reselection = Reselection(closest.ranking, names, chosen)
    return Choice(reselection, closest.on_all.overlap, training_overlap, in_advance, unseen, by_leftovers < by_ranking)


def _own_rankings(refits: RefitCache) -> list[Ranking]:
    last = pipeline_steps(refits.case.model.estimator)[-1]
    if not isinstance(getattr(type(last), "feature_importances_", None), property):
        return []
    return [by_own_importances(RecipeMaker(refits.case.options.seed, "winner").fresh(last))]


def _best_matches(pool: _Pool, own: list[Ranking]) -> list[_Match]:
    """Return the closest one-column ranking and, unless that is exact, the closest model-based ones."""
    suited = [ranking for ranking in UNIVARIATE if pool.truth.dtype.kind in ranking.kinds]
    closest, count = min(map(pool.match, suited), key=lambda match: match.distance), len(pool.chosen)
    is_worth_fitting = pool.values.size <= MAX_CELLS_FOR_MODELS and comb(pool.values.shape[1], count) >= _MIN_CHOICES
    if closest.best.overlap == count or not is_worth_fitting:
        return [closest]
    matches = []
    for ranking in (*own, *MODEL_BASED):
        with contextlib.suppress(RefitError):  # the model's own settings may name its columns
            matches.append(pool.match(ranking))
        if matches and matches[-1].best.overlap == count:
            break
    return [closest, *sorted(matches, key=lambda match: match.distance)[:_MODELS_TESTED]]


def _p_by_leftovers(refits: RefitCache, pool: _Pool, match: _Match) -> float:
    rows = match.best.rows
    if 2 * match.best.overlap <= len(pool.chosen):  # lucky columns that are missing must be found among the chosen
        return 1.0
    if pool.groups is not None:  # the test shuffles rows, which must be independent
        rows = rows[np.unique(pool.groups[rows], return_index=True)[1]]
    leftovers = filled(np.delete(pool.values[rows], pool.chosen, axis=1))
    return _LEFTOVER_PENALTY * selection_marks.p_so_few_lucky_leftovers(
        leftovers, pool.truth[rows], len(pool.chosen), seed=refits.case.options.seed
    )


def _p_from_training_rows(refits: RefitCache, pool: _Pool, match: _Match) -> float:
    """Return how often a choice made on the training rows alone would fit all rows this well."""
    on_all, on_training, count = match.on_all, match.on_training, len(pool.chosen)
    if on_training is not None and on_training.overlap == count:
        return 1.0
    if on_training:
        p_values = [selection_marks.p_favouring_all_rows(on_all.depths, on_training.depths)]
    else:
        p_values = []
    if on_training is None or on_all.overlap == count:
        p_values.append(pool.p_value(match.ranking, on_all, refits.case.training_rows / refits.case.rows))
    return min(p_values)


def used_the_outcome(refits: RefitCache) -> bool:
    """Return whether the columns follow the outcome too closely to have been chosen in advance."""
    choice = outside_choice(refits)
    return choice is not None and choice.p_in_advance <= refits.policy.unusual_chance


def chosen_on_scored_rows(refits: RefitCache) -> Detection[Choice]:
    """Find whether the model's columns bear the mark of a ranking that included the scored rows."""
    case, choice, unused = refits.case, outside_choice(refits), len(unused_columns(refits))
    if not unused:
        return NotAssessed("The model uses every column of the table. Any that were dropped earlier cannot be checked.")
    if choice is not None:
        if choice.p_unseen <= (_COMMON_CHANCE if choice.is_exact else refits.policy.unusual_chance):
            return Found(choice)
        if choice.training_overlap == choice.count:
            return Clear()
    uses = f"The model uses {len(case.columns.candidates) - unused:,} of {len(case.columns.candidates):,} columns"
    return NotAssessed(f"{uses}. Nothing shows that the scored rows chose them, but that is not ruled out.")


def saw_scored_rows(refits: RefitCache) -> bool:
    choice = outside_choice(refits)
    return choice is not None and choice.p_unseen <= refits.policy.unusual_chance
