"""The training script's part in an audit."""

from auditor.detection import Clear, Detection, Found, NotAssessed
from auditor.estimators.introspection import pipeline_steps
from auditor.inputs.design import Holdout
from auditor.inputs.traced_leak import TracedLeak
from auditor.lineage.facts import ScriptFacts
from auditor.lineage.script_match import mismatch, reads_this_very_file
from auditor.lineage.static.reader import read_facts
from auditor.refit.cache import RefitCache
from auditor.refit.evidence import cached


@cached
def script_facts(refits: RefitCache) -> ScriptFacts | None:
    if refits.case.script is None:
        return None
    return read_facts(refits.case.script)


@cached
def script_mismatch(refits: RefitCache) -> str | None:
    """Return how the script differs from the audited model and table, or None if it does not, or there is none."""
    facts = script_facts(refits)
    if facts is None or refits.case.watched is not None:
        return None
    return mismatch(refits.case, facts)


def why_script_cannot_clear(refits: RefitCache) -> str | None:
    """Return a sentence on why the script vouches for nothing, or None if it was followed and is about this claim."""
    facts = script_facts(refits)
    if facts is None:
        return "No training script was given."
    if facts.unread:
        return facts.unread[0]
    if not facts.is_understood:
        return "No score on held-out rows or folds was found in the script."
    return script_mismatch(refits)


def script_leaks(refits: RefitCache, check: str) -> list[TracedLeak]:
    """Return the script's leaks of one kind that bear on this model and the claimed metric."""
    case = refits.case
    if case.watched is None:
        return _leaks_read(refits, check)
    watched = [leak for leak in case.watched.leaks if leak.check == check]
    if case.watched.is_conclusive:
        return watched
    return watched or _leaks_read(refits, check)


def _leaks_read(refits: RefitCache, check: str) -> list[TracedLeak]:
    case, facts = refits.case, script_facts(refits)
    if facts is None:
        return []
    leaks = [leak for leak in facts.leaks if leak.check == check]
    # A script may try several kinds of model, and leak into the scores of only some. A choice among them touches all.
    kind = ""
    if not case.stored:
        kind = type(pipeline_steps(case.model.estimator)[-1]).__name__
    if kind in facts.scored_classes and check != "tuning":
        leaks = [leak for leak in leaks if kind in leak.models or not leak.models]
    return [leak for leak in leaks if leak.way != "thinning" or case.metric.depends_on_balance]


def read_from_script(refits: RefitCache, check: str) -> Detection[list[TracedLeak]]:
    if leaks := script_leaks(refits, check):
        return Found(leaks)
    if reason := why_script_cannot_clear(refits):
        return NotAssessed(reason)
    facts = script_facts(refits)
    # An inflated validation score is no leak if a clean test follows, but it may be what was claimed.
    if facts is not None and facts.scores_a_holdout and not isinstance(refits.case.design, Holdout):
        return NotAssessed("The script's result is a score on test rows, and the claim is not shown to be that score.")
    return Clear()


def table_is_the_scripts_input(refits: RefitCache) -> bool:
    """Return whether the audited table is a file that the script reads, and so holds nothing that the script did."""
    facts = script_facts(refits)
    return facts is not None and reads_this_very_file(refits.case, facts)
