"""The sampler that the training script names."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np

from auditor.evidence.lab import Lab, shared_by_claims
from auditor.evidence.resampler import OwnSampler
from auditor.evidence.script.facts import UNSTATED
from auditor.evidence.script.vocabulary import RESAMPLER
from auditor.evidence.source import script_facts

_MODULES = ("imblearn.over_sampling", "imblearn.under_sampling", "imblearn.combine")


@shared_by_claims
def own_sampler(lab: Lab) -> OwnSampler | None:
    """Return the script's one sampler, if it is installed, its settings are plain, and it can take this table."""
    case, facts = lab.case, script_facts(lab)
    named = {each for each in facts.constructions if RESAMPLER.fullmatch(each.name)} if facts else set()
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
