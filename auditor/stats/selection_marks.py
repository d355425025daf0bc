"""Marks that choosing columns by the outcome leaves on a table."""

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

from auditor.stats.association import signals, standardised, strength
from auditor.stats.types import Array

_PERMUTATIONS = 999
# Simulated choices on training rows put this t statistic near -1.7. Assuming less errs towards the author.
_HONEST_T = -1.0


def p_so_few_lucky_leftovers(leftovers: Array, truth: Array, chosen_count: int, *, seed: int) -> float:
    """Test whether the lucky columns are missing from those that were left out.

    Among many columns, some match the outcome by luck. A choice made in advance leaves those out with the
    rest, so the best leftovers do at least as well as they would against shuffled labels.
    """
    scaled, lines = standardised(leftovers), standardised(signals(truth).T).T
    best = min(leftovers.shape[1], 2 + chosen_count // 2)

    def luck(order: Array) -> float:
        return float(np.partition(strength(lines[:, order] @ scaled, truth), -best)[-best:].mean())

    rng, observed, hits = np.random.default_rng(seed), luck(np.arange(len(truth))), 0
    for tries in range(1, _PERMUTATIONS + 1):
        hits += luck(rng.permutation(len(truth))) <= observed
        if hits == 20:  # plainly no rarity (Besag and Clifford, 1991)
            return hits / tries
    return (hits + 1) / (_PERMUTATIONS + 1)


def overlap(merits: Array, chosen: Array) -> int:
    """Return how many of the chosen columns are among the top, with ties in their favour."""
    order = np.lexsort((~np.isin(np.arange(len(merits)), chosen), -merits))
    return int(np.isin(order[: len(chosen)], chosen).sum())


def depths(merits: Array, chosen: Array) -> Array:
    """Return how far down the ranking each chosen column lies, on a scale where a few stragglers count for little."""
    return np.asarray(np.log(rankdata(-merits)[chosen] + len(chosen) / 2))


def p_favouring_all_rows(on_all: Array, on_training: Array) -> float:
    """Return how often columns chosen on the training rows would rank this much better on all rows.

    Columns rank best on the rows that chose them. The arguments are their `depths`.
    """
    gains = on_training - on_all
    if len(gains) < 2 or gains.std() == 0:
        return 1.0
    return float(ndtr(-gains.mean() / gains.std(ddof=1) * np.sqrt(len(gains)) + _HONEST_T))
