import numpy as np

from auditor.checks.leakage import ties
from auditor.checks.leakage.flaw import Flaw
from auditor.evidence.lab import Lab
from auditor.inputs.case import Case
from auditor.policy import Policy
from auditor.record import Finding

_WORDS = ties.TieWords(
    "groups",
    Flaw(
        "groups",
        flawed="with groups split across folds",
        repaired="with each group kept to one fold",
        remedy="Split by group, so that the model is scored only on groups that it has never met.",
        snippet="scores = cross_val_score(model, X, y, groups=subjects, cv=StratifiedGroupKFold(10))",
    ),
    option="--group",
    noun="a subject or site",
    crossing="share their {} with training rows",
    shuffling="put rows of one {} on both sides",
)


def check(case: Case, lab: Lab, policy: Policy) -> Finding:
    """Are rows of one subject or site on both sides?

    What it checks:
        With --group, every refit and interval keeps each group together. It counts the test rows whose group is
        also in training, or, for unknown rows, sees whether the claim needs groups to be split. Without --group,
        a column that looks like one, or holds one as a prefix, is tried as one. If the score then collapses it
        warns, and the honest estimate keeps those groups together.
    Why it matters:
        Rows of one subject resemble each other. If some are in training, the model can recognise the subject
        instead of learning the outcome, and will do worse on anyone new.
    How to fix it:
        Use GroupKFold, StratifiedGroupKFold or GroupShuffleSplit.
    What it cannot see:
        Groups that no column records. Whether the model is meant for new groups is the reviewer's to say.
    References:
        Saeb and others (2017), The need to approximate the use-case in clinical machine learning.
    """
    column, groups = case.structure.group_column, case.structure.groups
    if column is None or groups is None or "groups" in case.structure.suspected:
        return ties.undeclared(lab, _WORDS)
    if len(np.unique(groups)) == case.rows:
        return Finding(status="pass", summary=f"Each {column} has one row only.", basis="measured")
    return ties.declared(lab, _WORDS, column)
