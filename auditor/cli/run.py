from pathlib import Path
from typing import Any

import click

from auditor.cli import output
from auditor.cli.audit import audit_and_report
from auditor.cli.flags import flags_for, values_of
from auditor.inputs.config.options import RUN_DOCS

_FLAGS = {name: doc for name, doc in RUN_DOCS.items() if name != "arguments"}


@click.command("run", params=[*flags_for(_FLAGS), output.out_option("audit"), output.format_option()])
@click.argument("script", metavar="FILE")
@click.argument("arguments", nargs=-1, metavar="[-- ARGUMENTS]")
def command(script: str, arguments: tuple[str, ...], out: Path, formats: str, **options: Any) -> int:
    """Run a script or notebook, and rule on its score.

    It runs in a scratch copy, then again with the scored outcomes shuffled: if the predictions change, they leak.
    The code runs with your rights, so read it first.

    \b
    auditor run analysis.ipynb
    auditor run train.py --claim auc=0.91 --python .venv/bin/python -- --epochs 3
    """
    own = {"run": script, "arguments": list(arguments) or None, "allow_run": True}
    return audit_and_report([], out, formats, values_of(options, _FLAGS) | own)
