"""The summary for a terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from auditor.record import Record
from auditor.report.summary import STATUS_WORDS, located, predicting
from auditor.wording import printable

_COLOURS = {
    "fail": "red",
    "warn": "yellow",
    "inconclusive": "yellow",
    "pass": "green",
    "note": "blue",
    "skipped": "dim",
}
_WIDEST = 110


def show_all(records: list[Record]) -> None:
    console = Console(highlight=False)
    console.width = min(console.width, _WIDEST)
    for position, record in enumerate(records):
        console.print("", end="\n" if position else "")
        _show(record, console)


def _show(record: Record, console: Console) -> None:
    verdict = (record.verdict.upper(), f"bold {_COLOURS[record.verdict]}")
    console.print(Text.assemble(verdict, "  ", (printable(record.headline), "bold")), soft_wrap=True)
    console.print(Text(printable(predicting(record.subject)), "dim"), end="\n\n", soft_wrap=True)

    findings = Table.grid(padding=(0, 2))
    for width in (7, 13, None):
        findings.add_column(min_width=width, overflow="fold")
    not_run = [each for each in record.findings if each.status == "skipped" and not each.crashed]
    for finding in (each for each in record.findings if each not in not_run):
        status = Text(STATUS_WORDS[finding.status], _COLOURS[finding.status])
        places = [f"({located(place)})" for place in finding.locations[:1]]
        findings.add_row(status, finding.check, Text(printable(" ".join([finding.summary, *places]))))
    if not_run:
        findings.add_row(
            Text(STATUS_WORDS["skipped"], _COLOURS["skipped"]), "", Text(", ".join(each.check for each in not_run))
        )
    console.print(findings)

    console.print(Text("\nWhat to do next", "bold"))
    steps = Table.grid(padding=(0, 1))
    for position, step in enumerate(record.next_steps, start=1):
        steps.add_row(f"{position}.", Text(printable(step)))
    console.print(steps)
