from auditor.inputs.case import Case
from auditor.inputs.config.claim_set import DroppedClaim
from auditor.policy import Policy, matches
from auditor.record import Finding
from auditor.wording import listed


def check(case: Case, policy: Policy) -> Finding:
    """Did the branch take a model out of the gate?

    What it checks:
        Under --gate, it looks for claim files of the base revision that are gone, renamed, or now about another
        model. It warns if the old model is still in the repository, under any name, and no claim of this run audits
        it, or if it has moved out of its terms in the policy. Otherwise it notes the change. It appears only when
        there is such a file.

    Why it matters:
        A model whose claim file is removed still ships, and nothing would say that it is no longer audited.

    How to fix it:
        Restore the claim file, or remove the model with it. To keep a model that is no longer audited, waive this
        check for that model.

    What it cannot see:
        A model that is both moved and retrained, or one that is stored outside the repository.

    References:
        Kapoor and others (2024), REFORMS: consensus-based recommendations for machine-learning-based science.
    """
    if moved := [each for each in case.dropped_claims if _escapes_its_terms(each, policy)]:
        summary = " ".join(f"{each.model} is now {each.place}, which its terms in the policy miss." for each in moved)
        remedy = "Move the model back, or have the policy name its new place."
        return Finding(status="warn", summary=summary, basis="declared", remedy=remedy)
    unaudited = [each for each in case.dropped_claims if each.is_model_there and each.successor is None]
    return Finding(
        status="warn" if unaudited else "note",
        summary=" ".join(map(_describe, case.dropped_claims)),
        basis="declared",
        remedy=f"Restore {listed(each.file for each in unaudited)}, or remove the model too." if unaudited else "",
    )


def _escapes_its_terms(claim: DroppedClaim, policy: Policy) -> bool:
    globs = [each.model for each in policy.models if matches(claim.model, each.model)]
    return claim.place is not None and not all(matches(claim.place, each) for each in globs)


def _describe(claim: DroppedClaim) -> str:
    if claim.successor is not None:
        return f"The model of {claim.file}, {claim.model}, is now audited by {claim.successor} as {claim.place}."
    if claim.is_model_there:
        return f"This branch drops the claim of {claim.file}, but its model {claim.model} is still there."
    return f"This branch drops the claim of {claim.file}, and its model {claim.model} with it."
