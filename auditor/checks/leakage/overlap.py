from auditor.checks.leakage.copies import copies_finding
from auditor.checks.leakage.flaw import Flaw
from auditor.evidence.flaws import check_for_twins
from auditor.evidence.lab import Lab
from auditor.evidence.twins import duplicate_rows
from auditor.inputs.case import Case
from auditor.policy import Policy
from auditor.record import Finding
from auditor.wording import counted

_FLAW = Flaw(
    "overlap",
    flawed="with the copies",
    repaired="without them",
    remedy="Remove the copied rows before splitting. If they are repeats of one "
    "subject, name that column with --group.",
    snippet="table = table.drop_duplicates(subset=columns_other_than_ids)\ntrain, test = train_test_split(table)",
)


def check(case: Case, lab: Lab, policy: Policy) -> Finding:
    """Are the same rows on both sides?

    What it checks:
        It looks for scored rows with an exact or near copy among the training rows, and compares their number
        with the duplicates that chance gives in a table like this one. Copies beyond chance warn if they
        flatter the score or make up a tenth of the scored rows, and that many exact copies in a test set fail.
    Why it matters:
        A model is right about rows that it has memorised, so each copy in the test set is a free point. A table
        of a few coarse columns also holds many honest duplicates, and those are no fault.
    How to fix it:
        Remove duplicates before splitting, or split by subject.
    What it cannot see:
        Copies among many natural duplicates, and repeats of a subject whose measurements differ widely.
        It compares the first 60 columns.
    References:
        Kapoor and Narayanan (2023), Leakage and the reproducibility crisis in machine-learning-based science.
    """
    if check_for_twins(lab) == "overlap":
        return copies_finding(lab, _FLAW)
    if check_for_twins(lab) == "resampling":
        return Finding(
            status="note", summary="The table's copies are all of one class: see resampling.", basis="measured"
        )
    duplicates = duplicate_rows(lab)
    summary = "No more rows are copied across the split than chance gives."
    aside = f" The table has {counted(duplicates, 'duplicate')} in all." if duplicates else ""
    return Finding(status="pass", summary=summary + aside, figures={"duplicates": duplicates}, basis="measured")
