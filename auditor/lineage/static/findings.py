"""What a script's facts amount to, as findings."""

from auditor.inputs.traced_leak import TracedLeak
from auditor.lineage.facts import ScriptFacts
from auditor.lineage.vocabulary import BALANCE_FREE_METRIC
from auditor.record import Finding, Location, Status


def leak_status(leak: TracedLeak) -> Status:
    """A step that never sees the outcome seldom moves a score much, and thinning moves only some. They only warn."""
    if leak.way == "thinning":
        return "warn"
    if leak.uses_outcome or leak.check in ("resampling", "tuning"):
        return "fail"
    return "warn"


def leak_finding(leak: TracedLeak) -> Finding:
    return Finding(
        check=leak.check,
        status=leak_status(leak),
        summary=leak.summary,
        locations=list(leak.locations),
        basis="read from the script",
        remedy=leak.remedy,
        snippet=leak.snippet,
    )


def about_file(file: str, status: Status, summary: str, remedy: str = "") -> Finding:
    return Finding(
        check="script",
        status=status,
        summary=summary,
        locations=[Location(file)],
        basis="read from the script",
        remedy=remedy,
    )


def script_findings(file: str, facts: ScriptFacts) -> list[Finding]:
    is_balance_free = all(map(BALANCE_FREE_METRIC.fullmatch, facts.metrics))
    findings = [leak_finding(leak) for leak in facts.leaks if leak.way != "thinning" or not is_balance_free]
    findings += [
        about_file(file, "skipped", part, "Check that part yourself, or make it readable in this file and scan again.")
        for part in facts.unread
    ]
    if not (facts.scores_a_holdout or facts.cross_validates or facts.leaks):
        summary = "No score on held-out rows or folds was found, so leaks can be neither shown nor ruled out."
        findings.append(
            about_file(file, "skipped", summary, "Scan the file that both splits the data and scores the model.")
        )
    return findings or [about_file(file, "pass", "Nothing was found to learn from the rows that are scored.")]
