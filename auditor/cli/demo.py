from pathlib import Path

import click

from auditor.cli import output
from auditor.cli.audit import audit_and_report


@click.command("demo", params=[output.out_option("audit-demo"), output.format_option()])
def command(out: Path, formats: str) -> None:
    """Build a small flawed case and audit it."""
    from auditor.examples import leaked_selection
    from auditor.report.formats import refuse_unwritable

    refuse_unwritable(out)
    example = leaked_selection()
    output.notify(f"{example.story}\n")
    claim_file = example.write(out / "demo-case")
    audit_and_report([str(claim_file)], out, formats, {})
    output.notify(
        f"The model, the data and the claim are in {claim_file.parent}. Repeat with: auditor audit {claim_file}"
    )
