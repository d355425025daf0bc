"""A claim that is the result of a choice: the best of many candidates, of many splits, or of a search."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from auditor.lineage.watched.observation import Fit, Place
from auditor.lineage.watched.readings import Reading, read
from auditor.lineage.watched.scores import Score, repeats_of
from auditor.stats.types import Array
from auditor.tasks.predictions import Predictions, joined

# Fewer candidates than this are a comparison that is reported whole, and not a search.
MANY = 8
_PARTS, _REPEATS = 5, 10
_MAX_CANDIDATES = 300


@dataclass(frozen=True, eq=False)
class Choice:
    candidates: list[Reading]

    @property
    def place(self) -> Place:
        return Counter(each.score.place for each in self.candidates).most_common(1)[0][0]


def _is_best(claimed: Reading, others: list[Reading]) -> bool:
    leads = [claimed.metric.sign * (claimed.recomputed[0] - each.recomputed[0]) for each in others]
    return min(leads) >= -1e-12 and max(leads) > 1e-12


def _read_alike(claimed: Reading, scores: list[Score]) -> list[Reading]:
    positive = claimed.outcome.event_name
    found = (read(score, claimed.metric.name, positive) for score in scores[-_MAX_CANDIDATES:])
    return [each for each in found if each and each.recomputed and each.outcome.classes == claimed.outcome.classes]


def best_of_candidates(claimed: Reading, scores: list[Score]) -> Choice | None:
    """Return the different predictions that were scored on the claim's rows, if the claim is the best of them."""
    if claimed.score.row_set is None or not claimed.recomputed:
        return None
    rivals = [each for each in scores if each.row_set == claimed.score.row_set and each.is_held_out]
    distinct: dict[object, Reading] = {}
    for each in [claimed, *_read_alike(claimed, rivals)]:
        predicted = by_id(each)[2].of_kind(each.metric.needs)
        is_coarser = each.metric.needs == "scores" and len(np.unique(predicted)) <= 2  # the calls of another candidate
        if each is claimed or not is_coarser:
            distinct.setdefault(predicted.tobytes(), each)
    if _is_best(claimed, list(distinct.values())):
        return Choice(list(distinct.values()))
    return None


def best_of_splits(claimed: Reading, scores: list[Score]) -> Choice | None:
    """Return one model's scores on many different sets of test rows, if the claim is the best of them."""
    own = claimed.score
    if own.ids is None or own.is_cross_validated or not claimed.recomputed:
        return None
    others = {
        each.row_set: each
        for each in scores
        if each.ids is not None and each.is_held_out and not each.is_cross_validated and each.model == own.model
        if abs(len(each.ids) - len(own.ids)) <= 1
    }
    if len(others) >= MANY and _is_best(claimed, splits := _read_alike(claimed, list(others.values()))):
        return Choice(splits)
    return None


def search_that_saw_scored_rows(score: Score) -> Fit | None:
    """Return an earlier search on some of the scored rows, whose best settings the scored model has."""
    if score.ids is None or not score.fits or score.fits[0].search is not None:
        return None
    own = score.fits[0]
    for fit in score.seen.fits[: score.seen.fits.index(own)]:
        if fit.search is not None and fit.search.candidates > 1 and fit.ids is not None and fit.name == own.name:
            best = {name: value for name, value in fit.search.best.items() if name in own.settings}
            if best and best.items() <= own.settings.items() and np.isin(score.ids, fit.ids).mean() > 0.5:
                return fit
    return None


def by_id(reading: Reading) -> tuple[Array, Array, Predictions]:
    """Return the first repeat's ids in order, with their truth and predictions."""
    score = reading.score
    count = len(repeats_of(score.seen, score.numbers)[0])
    ids = np.concatenate([each.ids for each in score.evaluations[:count]])
    order = np.argsort(ids, kind="stable")
    return ids[order], np.concatenate(reading.truths[:count])[order], joined(reading.folds[:count]).at(order)


def cross_selected(choice: Choice, seed: int) -> tuple[list[list[tuple[Array, Predictions]]], float]:
    """Return predictions in which each fifth of the rows has the candidate that the rest chose, and their score."""
    ids, truth, _ = by_id(choice.candidates[0])
    candidates = [each[2] for each in map(by_id, choice.candidates) if np.array_equal(each[0], ids)]
    metric, rng, repeats, values = choice.candidates[0].metric, np.random.default_rng(seed), [], []
    for _ in range(_REPEATS):
        parts = np.array_split(rng.permutation(len(ids)), _PARTS)
        pieces = []
        for part in parts:
            is_other = ~np.isin(np.arange(len(ids)), part)
            scores = [metric.of(truth[is_other], each.of_kind(metric.needs)[is_other]) for each in candidates]
            pieces.append(
                candidates[int(np.argmax(np.nan_to_num(metric.sign * np.array(scores), nan=-np.inf)))].at(part)
            )
        order, predictions = np.concatenate(parts), joined(pieces, are_alike=metric.needs != "scores")
        repeats.append([(ids[order], predictions)])
        values.append(metric.of(truth[order], predictions.of_kind(metric.needs)))
    return repeats, float(np.mean(values))


def pooled_score(reading: Reading) -> float:
    _, truth, predictions = by_id(reading)
    return reading.metric.of(truth, predictions.of_kind(reading.metric.needs))


def typical(splits: list[Reading]) -> Reading:
    """Return the split whose score is nearest to the mean of all."""
    mean = np.mean([each.recomputed[0] for each in splits])
    return min(splits, key=lambda each: abs(each.recomputed[0] - mean))
