from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from auditor.cli.flags import flags_for, values_of
from auditor.cli.progress import progress_bar
from auditor.inputs.config.options import DOCS, ROLES
from auditor.wording import on_one_line

_DOCS = {role: replace(DOCS[role], help=f"The {role} file.") for role in ROLES} | {"trust": DOCS["trust"]}
_COLOURS = {"ok": "green", "failed": "red", "not checked": "yellow"}


@click.command("verify", params=flags_for(_DOCS))
@click.argument("record", type=click.Path(path_type=Path))
@click.option("--rerun", is_flag=True, help="Repeat the audit and compare, which catches an edited record.")
def command(record: Path, rerun: bool, **options: Any) -> int:
    """Confirm that a record, as JSON or PDF, belongs to these files and passed.

    A file that is not given is sought under its name in the record. Exits 0 if confirmed, and 1 if not.

    \b
    auditor verify audit.pdf --model model.joblib --data heart.csv
    """
    from auditor.api.verify import verify

    with progress_bar(will_fit=rerun) as progress:
        result = verify(record, rerun=rerun, progress=progress, **values_of(options, _DOCS))
    click.secho("VERIFIED" if result else "NOT VERIFIED", bold=True, fg="green" if result else "red")
    for step in result.steps:
        click.echo(f"  {click.style(f'{step.status:12}', fg=_COLOURS[step.status])} {on_one_line(step.text)}")
    if result:
        return 0
    return 1
