"""SARIF 2.1.0, which code hosts and editors show on the script's own lines."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from auditor.record import Finding, Location, Record
from auditor.report import summary
from auditor.version import VERSION
from auditor.wording import on_one_line

_LEVELS = {"fail": "error", "warn": "warning", "skipped": "warning", "note": "note"}
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def for_records(records: Sequence[Record]) -> dict[str, Any]:
    """A finding that has no line in a script is placed on the model's file."""
    placed = [
        (finding, finding.locations or [Location(summary.model_name(record))])
        for record in records
        for finding in record.findings
        if finding.blocks or finding.waiver or finding.status in ("fail", "warn", "note")
    ]
    verdicts = [
        {"model": summary.model_name(each), "verdict": each.verdict, "headline": each.headline} for each in records
    ]
    return _log(placed, records[0].versions["auditor"], {"properties": {"claims": verdicts}})


def for_scan(findings: Iterable[Finding]) -> dict[str, Any]:
    return _log([(finding, finding.locations) for finding in findings if finding.status != "pass"], VERSION, {})


def _log(placed: list[tuple[Finding, list[Location]]], version: str, extra: dict[str, Any]) -> dict[str, Any]:
    rules = {
        finding.check: {"id": finding.check, "shortDescription": {"text": finding.title or finding.check}}
        | ({"fullDescription": _message(finding.why)} if finding.why else {})
        for finding, _ in placed
    }
    run = {
        "tool": {"driver": {"name": "auditor", "version": version, "rules": list(rules.values())}},
        "results": [_result(finding, places) for finding, places in placed],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run | extra]}


def _result(finding: Finding, places: list[Location]) -> dict[str, Any]:
    result = {
        "ruleId": finding.check,
        "level": _LEVELS[finding.status],
        "message": _message(" ".join(filter(None, [*summary.told(finding), finding.remedy]))),
        "locations": [_location(places[0])],
        "relatedLocations": [{"id": number, **_location(place)} for number, place in enumerate(places[1:], start=1)],
    }
    if finding.waiver is None:
        return result
    waiver = on_one_line(summary.waived_by(finding.waiver))
    return result | {"suppressions": [{"kind": "external", "status": "accepted", "justification": waiver}]}


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, braces mark placeholders and square brackets mark links."""
    return {"text": re.sub(r"[\[\]\\]", r"\\\g<0>", on_one_line(text)).replace("{", "{{").replace("}", "}}")}


def _location(place: Location) -> dict[str, Any]:
    path = Path(place.file)
    physical: dict[str, Any] = {
        "artifactLocation": {"uri": path.as_uri() if path.is_absolute() else quote(path.as_posix())}
    }
    if place.cell:  # a cell's lines are not the file's
        return {"physicalLocation": physical, "logicalLocations": [{"name": f"cell {place.cell}, line {place.line}"}]}
    return {"physicalLocation": physical | ({"region": {"startLine": place.line}} if place.line else {})}
