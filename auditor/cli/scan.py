import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auditor.wording import printable

if TYPE_CHECKING:
    from auditor.record import Finding

_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
_COLOURS = {"fail": "red", "warn": "yellow", "pass": "green"}


@click.command("scan")
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path, readable=False))
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", help="Default: text.")
def command(files: tuple[Path, ...], form: str) -> int:
    """Read training scripts or notebooks for leaks, without running them."""
    from msgspec import to_builtins

    from auditor.api.scanning import scan

    result = scan(*files)
    if form == "json":
        click.echo(json.dumps({"findings": to_builtins(result.findings)}, indent=2))
    else:
        _show([finding for finding in result.findings if finding.summary not in result.errors])
    for error in result.errors:
        click.echo(f"Error: {_one_line(error)}", err=True)
    return 2 if result.errors else _EXIT_CODES[result.verdict]


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def _show(findings: "list[Finding]") -> None:
    from auditor.evidence.script.reader import place

    advised = set()
    for finding in findings:
        where, *scored = finding.locations
        line = f":cell {where.cell}:{where.line}" if where.cell else f":{where.line}" if where.line else ""
        status = click.style(finding.status.upper(), fg=_COLOURS.get(finding.status), bold=True)
        click.echo(f"{_one_line(where.file)}{line}: {status} {finding.check}: {_one_line(finding.summary)}")
        for location in scored:
            click.echo(f"  Scored at {place(location)}.")
        if finding.remedy and finding.remedy not in advised:
            advised.add(finding.remedy)
            click.echo(f"  {finding.remedy}\n{textwrap.indent(finding.snippet, '    ')}".rstrip())
