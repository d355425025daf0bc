"""The sampler that the training script names."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np

from auditor.lineage.facts import UNSTATED
from auditor.lineage.source import script_facts
from auditor.lineage.vocabulary import RESAMPLER
from auditor.refit.cache import RefitCache
from auditor.refit.evidence import cached
from auditor.refit.resampler import OwnSampler

_MODULES = ("imblearn.over_sampling", "imblearn.under_sampling", "imblearn.combine")


@cached
def own_sampler(refits: RefitCache) -> OwnSampler | None:
    """Return the script's one sampler, if it is installed, its settings are plain, and it can take this table."""
    case, facts = refits.case, script_facts(refits)
    if facts:
        named = {each for each in facts.constructions if RESAMPLER.fullmatch(each.name)}
    else:
        named = set()
    taken = case.columns.taken
    if len(named) != 1 or find_spec("imblearn") is None:
        return None
    if case.numeric(taken) != taken or np.isnan(case.numbers(taken)).any():
        return None
    (call,) = named
    settings = {name: value for name, value in call.keywords if name not in ("random_state", "n_jobs")}
    kind = next(filter(None, (vars(import_module(module)).get(call.name) for module in _MODULES)), None)
    if kind is None or call.positional or UNSTATED in settings.values():
        return None
    return OwnSampler(kind, tuple(settings.items()))
