import json
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

import click

from auditor.wording import on_one_line


@click.command("diff")
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", help="What to print (text).")
def command(old: Path, new: Path, form: str) -> None:
    """Say what changed between two audits, each a JSON record or a PDF."""
    from auditor.report.changes import changes
    from auditor.report.result import load_audit

    before, after = load_audit(old), load_audit(new)
    found = changes(before, after)
    if form == "json":
        click.echo(json.dumps({"changes": [asdict(change) for change in found]}, indent=2))
        return
    for part, alike in groupby(found, key=lambda change: change.part):
        click.secho(part.capitalize(), bold=True)
        for change in alike:
            click.echo(f"  {on_one_line(str(change))}")
            if part == "checks" and change.new is not None:
                click.secho(f"      {on_one_line(after.finding(change.name).summary)}", dim=True)
    if not any(change.name == "verdict" for change in found):
        click.echo(f"{'' if found else 'Nothing changed. '}Both verdicts are {after.verdict.upper()}.")
    if any(change.name == "estimate" for change in found):
        click.echo("To test whether one model is the better, audit it with --versus and the other.")
