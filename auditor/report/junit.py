"""JUnit XML: a suite for each claim and a case for each check. It holds a failure just when a claim does not pass."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from auditor.record import Finding, Record
from auditor.report import summary
from auditor.wording import on_one_line

_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(records: Sequence[Record]) -> bytes:
    root = Element("testsuites", name="auditor")
    for record in records:
        name = on_one_line(f"{summary.model_name(record)}: {record.claim.metric}={record.claim.text}")
        suite = SubElement(root, "testsuite", name=name)
        outcome = None if record.verdict == "pass" else "failure"
        _add(suite, "verdict", outcome, record.verdict, [f"{record.verdict.upper()}: {record.headline}", record.reason])
        for finding in record.findings:
            _add(suite, finding.check, _outcome(finding), finding.status, [*summary.told(finding), finding.remedy])
    for element in (root, *root):
        element.attrib |= {count: str(len(list(element.iter(tag)))) for count, tag in _COUNTS.items()}
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _outcome(finding: Finding) -> str | None:
    if finding.blocks:
        if finding.crashed:
            return "error"
        return "failure"
    # What was let through must not show as passed.
    if finding.status in ("pass", "note") and not finding.waiver:
        return None
    return "skipped"


def _add(suite: Element, name: str, outcome: str | None, status: str, sentences: list[str]) -> None:
    case = SubElement(suite, "testcase", name=on_one_line(name), classname=suite.attrib["name"])
    text = on_one_line(" ".join(filter(None, sentences)))
    detail = SubElement(case, outcome or "system-out")
    detail.text = text
    if outcome is not None:
        detail.attrib = {"message": text} | ({} if outcome == "skipped" else {"type": status})
