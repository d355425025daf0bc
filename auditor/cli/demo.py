import contextlib
import os
from pathlib import Path

import click

from auditor.cli import output
from auditor.cli.audit import audit_and_report


@click.command("demo", params=[output.out_option("audit-demo"), output.format_option()])
def command(out: Path, formats: str) -> None:
    """Build two small flawed cases. Audit the first, a saved model, and run the second, a notebook."""
    from auditor.examples.models import leaked_selection
    from auditor.examples.notebooks import GAPS_FILLED_BY_CLASS
    from auditor.report.formats import refuse_unwritable

    refuse_unwritable(out)
    example = leaked_selection()
    output.notify(f"{example.story}\n")
    claim_file = example.write(out / "demo-case")
    audit_and_report([str(claim_file)], out, formats, {})
    output.notify(
        f"The model, the data and the claim are in {claim_file.parent}. Repeat with: auditor audit {claim_file}"
    )
    if hasattr(os, "fork"):  # a run needs it
        output.notify(f"\n{GAPS_FILLED_BY_CLASS.story}\n")
        notebook = GAPS_FILLED_BY_CLASS.write(out / "demo-notebook")
        with contextlib.chdir(notebook.parent):  # only this folder is copied for the run
            audit_and_report([], Path("audit"), formats, {"run": notebook.name, "allow_run": True})
        output.notify(f"Those files are in {notebook.parent}. Repeat there with: auditor run {notebook.name}")
