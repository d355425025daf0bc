import json
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auditor.cli.output import EXIT_CODES
from auditor.wording import on_one_line

if TYPE_CHECKING:
    from auditor.record import Finding

_COLOURS = {"fail": "red", "warn": "yellow", "pass": "green"}


@click.command("scan")
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path, readable=False))
@click.option("--format", "form", type=click.Choice(["text", "json", "sarif"]), default="text", help="Default: text.")
@click.option("--only-leaks", is_flag=True, help="Pass over files in which no score is found, as a hook must.")
def command(files: tuple[Path, ...], form: str, only_leaks: bool) -> int:
    """Read training scripts or notebooks for leaks, without running them."""
    from msgspec import to_builtins

    from auditor.api.scan import scan

    result = scan(*files)
    if only_leaks:
        result = replace(result, findings=[each for each in result.findings if each.status in ("fail", "warn")])
    if form == "json":
        click.echo(json.dumps({"findings": to_builtins(result.findings)}, indent=2))
    elif form == "sarif":
        from auditor.report import sarif

        click.echo(json.dumps(sarif.for_scan(result.findings), indent=2))
    else:
        _show([finding for finding in result.findings if finding.summary not in result.errors])
    for error in result.errors:
        click.echo(f"Error: {on_one_line(error)}", err=True)
    if result.errors:
        return 2
    return EXIT_CODES[result.verdict]


def _show(findings: "list[Finding]") -> None:
    from auditor.lineage.static.reader import place

    advised = set()
    for finding in findings:
        where, *scored = finding.locations
        if where.cell:
            line = f":cell {where.cell}:{where.line}"
        elif where.line:
            line = f":{where.line}"
        else:
            line = ""
        status = click.style(finding.status.upper(), fg=_COLOURS.get(finding.status), bold=True)
        click.echo(f"{on_one_line(where.file)}{line}: {status} {finding.check}: {on_one_line(finding.summary)}")
        for location in scored:
            click.echo(f"  Scored at {place(location)}.")
        if finding.remedy and finding.remedy not in advised:
            advised.add(finding.remedy)
            click.echo(f"  {finding.remedy}\n{textwrap.indent(finding.snippet, '    ')}".rstrip())
