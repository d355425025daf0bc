"""SARIF 2.1.0, which code hosts and editors show on the script's own lines."""

import re
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

from auditor.record import Finding, Location, Record
from auditor.report import summary
from auditor.version import VERSION
from auditor.wording import on_one_line, shown_path

_LEVELS = {"fail": "error", "warn": "warning", "skipped": "warning", "note": "note"}
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def for_records(records: Sequence[Record]) -> dict[str, Any]:
    """A finding that has no line in a script is placed on the model's file.

    GitHub ignores suppressions, so a waived finding is no result, and is listed with its claim.
    """
    placed = [
        (finding, finding.locations or [Location(summary.model_name(record))])
        for record in records
        for finding in record.findings
        if not finding.waiver and (finding.blocks or finding.status in ("fail", "warn", "note"))
    ]
    verdicts = [
        {
            "model": summary.model_name(each),
            "verdict": each.verdict,
            "headline": each.headline,
            "waived": {finding.check: summary.waived_by(waiver) for finding, waiver in each.waived},
        }
        for each in records
    ]
    return _log(placed, records[0].versions["auditor"], {"properties": {"claims": verdicts}})


def for_scan(findings: Iterable[Finding]) -> dict[str, Any]:
    return _log([(finding, finding.locations) for finding in findings if finding.status != "pass"], VERSION, {})


def _log(placed: list[tuple[Finding, list[Location]]], version: str, extra: dict[str, Any]) -> dict[str, Any]:
    rules = {finding.check: _rule(finding) for finding, _ in placed}
    run = {
        "tool": {"driver": {"name": "auditor", "version": version, "rules": list(rules.values())}},
        "results": [_result(finding, places) for finding, places in placed],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run | extra]}


def _rule(finding: Finding) -> dict[str, Any]:
    """GitHub requires all three texts."""
    title, explain = finding.title or finding.check, f"Run: auditor explain {finding.check}"
    return {
        "id": finding.check,
        "shortDescription": {"text": title},
        "fullDescription": _message(finding.why or title),
        "help": _message(f"{finding.why} {explain}".strip()),
    }


def _result(finding: Finding, places: list[Location]) -> dict[str, Any]:
    return {
        "ruleId": finding.check,
        "level": _LEVELS[finding.status],
        "message": _message(" ".join(filter(None, [*summary.told(finding), finding.remedy]))),
        "locations": [_location(places[0])],
        "relatedLocations": [{"id": number, **_location(place)} for number, place in enumerate(places[1:], start=1)],
    }


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, braces mark placeholders and square brackets mark links."""
    return {"text": re.sub(r"[\[\]\\]", r"\\\g<0>", on_one_line(text)).replace("{", "{{").replace("}", "}}")}


def _location(place: Location) -> dict[str, Any]:
    """GitHub requires a region. A cell's lines are not the file's, so a notebook, like a model, gets its first line."""
    line = 1 if place.cell else place.line or 1
    physical = {"artifactLocation": {"uri": quote(shown_path(place.file))}, "region": {"startLine": line}}
    if place.cell:
        return {"physicalLocation": physical, "logicalLocations": [{"name": f"cell {place.cell}, line {place.line}"}]}
    return {"physicalLocation": physical}
