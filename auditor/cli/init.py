from pathlib import Path
from typing import Any

import click

from auditor.cli import output
from auditor.cli.flags import flags_for, values_of
from auditor.cli.progress import progress_bar
from auditor.errors import InputError
from auditor.inputs.config.options import DOCS

_DOCS = {
    name: doc
    for name, doc in DOCS.items()
    if name in ("trust", "module") or not (doc.reviewer or name.startswith("predict"))
}


@click.command("init", params=flags_for(_DOCS))
@click.argument("claim_file", default="claim.toml", type=click.Path(path_type=Path), metavar="[CLAIM.toml]")
def command(claim_file: Path, **options: Any) -> None:
    """Look at a model and its table, and write a commented claim file.

    \b
    auditor init --model model.joblib --data heart.csv
    """
    from auditor.report.formats import refuse_unwritable, write_atomically

    if claim_file.exists():
        raise InputError(f"{claim_file} already exists. Edit it, or name another file.")
    refuse_unwritable(claim_file.parent)
    with progress_bar() as progress:
        from auditor.api.init import draft_claim

        text = draft_claim(values_of(options, _DOCS), claim_file.parent, progress)
    write_atomically({claim_file: text.encode()})
    output.notify(f"Wrote {claim_file}. Read it through, then run: auditor audit {claim_file}")
