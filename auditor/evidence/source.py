"""The training script's part in an audit."""

from auditor.evidence.lab import Lab, shared_by_claims
from auditor.evidence.script.facts import Leak, ScriptFacts
from auditor.evidence.script.reader import read_facts


@shared_by_claims
def script_facts(lab: Lab) -> ScriptFacts | None:
    return None if lab.case.script is None else read_facts(lab.case.script)


def script_leaks(lab: Lab, check: str) -> list[Leak]:
    facts = script_facts(lab)
    return [leak for leak in facts.leaks if leak.check == check] if facts else []
