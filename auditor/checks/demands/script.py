from auditor.evidence.lab import Lab
from auditor.evidence.source import script_facts
from auditor.inputs.case import Case
from auditor.policy import Policy
from auditor.record import Finding, Location


def check(case: Case, lab: Lab, policy: Policy) -> Finding:
    """Was the training script supplied, and could it be followed?

    What it checks:
        With require-script in the policy, it warns if the claim names no script, if part of the script could not be
        read, or if it scores no model on held-out rows or folds.
    Why it matters:
        Tuning by hand, and columns dropped along the way, leave no mark on a model. Only the script shows them.
    How to fix it:
        Name the script or notebook that splits the data and scores the model, as source in the claim file.
    What it cannot see:
        Whether this script is the one that made the model.
    References:
        Kapoor and others (2024), REFORMS: consensus-based recommendations for machine-learning-based science.
    """
    facts = script_facts(lab)
    remedy = "Give the script that splits the data and scores the model, with --source or in the claim file."
    if case.script is None or facts is None:
        return Finding(
            status="warn", summary="The policy asks for the training script, and none was given.", remedy=remedy
        )
    if facts.is_understood:
        return Finding(
            status="pass", summary="The script was given, and followed to its score.", basis="read from the script"
        )
    return Finding(
        status="warn",
        summary=" ".join(["The script could not be followed.", *(facts.unread[:1] or ["It scores no held-out rows."])]),
        locations=[Location(case.script.name)],
        basis="read from the script",
        remedy=remedy,
    )
