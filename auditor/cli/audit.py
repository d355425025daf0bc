from pathlib import Path
from typing import Any

import click

from auditor.cli import output
from auditor.cli.flags import flags_for, values_of
from auditor.inputs.options import DOCS


@click.command("audit", params=[*flags_for(DOCS), output.out_option("audit"), output.format_option()])
@click.argument("claim_file", required=False, type=click.Path(path_type=Path), metavar="[CLAIM.toml]")
def command(claim_file: Path | None, out: Path, formats: str, **options: Any) -> int:
    """Rule on a claim and write the reports.

    With neither --test nor --test-size, the claim is taken as a cross-validated score on --data.

    \b
    auditor audit --model model.joblib --data heart.csv --target chd --claim roc_auc=0.81
    """
    return audit_and_report(claim_file, out, formats, values_of(options, DOCS))


def audit_and_report(claim_file: Path | None, out: Path, formats: str, options: dict[str, Any]) -> int:
    from auditor.report import terminal
    from auditor.report.formats import parse_formats

    names = parse_formats(formats)
    with output.no_stale_reports(out):
        with output.progress_bar() as progress:
            from auditor.api.auditing import audit

            result = audit(claim_file=claim_file, progress=progress, **options)
        records = result if isinstance(result, list) else [result]
        for notice in dict.fromkeys(notice for record in records for notice in record.notices):
            output.notify(notice)
        try:
            terminal.show_all(records)
        finally:  # a closed pipe must not cost the reports
            stems = ["audit"] if len(records) == 1 else [f"audit-{record.claim.metric}" for record in records]
            output.deliver(dict(zip(stems, records, strict=True)), out, names)
    verdicts = {record.verdict for record in records}
    return next(code for verdict, code in output.EXIT_CODES.items() if verdict in verdicts)
