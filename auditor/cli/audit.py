import os
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from auditor.cli import output
from auditor.cli.flags import flags_for, values_of
from auditor.cli.progress import progress_bar
from auditor.errors import InputError
from auditor.inputs.options import DOCS

if TYPE_CHECKING:
    from auditor.record import Record


@click.command("audit", params=[*flags_for(DOCS), output.out_option("audit"), output.format_option()])
@click.argument("claim_files", nargs=-1, type=click.Path(path_type=Path), metavar="[CLAIM.toml]...")
def command(claim_files: tuple[Path, ...], out: Path, formats: str, **options: Any) -> int:
    """Rule on a claim and write the reports.

    With neither --test nor --test-size, the claim is taken as a cross-validated score on --data.
    The other formats are markdown, junit and sarif.

    \b
    auditor audit --model model.joblib --data heart.csv --target chd --claim roc_auc=0.81
    auditor audit models/*/claim.toml --policy policy.toml --gate origin/main
    """
    return audit_and_report(claim_files, out, formats, values_of(options, DOCS))


def audit_and_report(claim_files: Sequence[Path], out: Path, formats: str, options: dict[str, Any]) -> int:
    from auditor.report import press, summary, terminal
    from auditor.report.formats import parse_formats

    names, files = parse_formats(formats), list({os.path.abspath(path): path for path in claim_files}.values())  # noqa: PTH100
    if len(files) > 1 and options.get("disagreements"):
        raise InputError("--disagreements names one file, so it needs one claim file.")
    with output.no_stale_reports(out), press.warmed_up(names) as render:
        records = _records_by_stem(files, options)
        for notice in dict.fromkeys(notice for record in records.values() for notice in record.notices):
            output.notify(notice)
        try:
            terminal.show_all(list(records.values()))
        finally:  # a closed pipe must not cost the reports
            output.deliver(records, out, names, render=render)
    return output.EXIT_CODES[summary.worst_verdict(records.values())]


def _records_by_stem(files: list[Path], options: dict[str, Any]) -> "dict[str, Record]":
    records: dict[str, Record] = {}
    with progress_bar() as progress:
        from auditor.api.auditing import audit
        from auditor.inputs.claim_file import read_claim_file

        for later in files[1:]:  # a typo in the last file should not wait for all the audits before it
            read_claim_file(later, is_gated=options.get("gate") is not None)
        for path, name in zip_longest(files, _short_names(files)):
            try:
                result = audit(claim_file=path, progress=progress, **options)
            except InputError as error:
                raise error if len(files) < 2 or str(path) in str(error) else InputError(f"{path}: {error}") from None
            own = result if isinstance(result, list) else [result]
            for record in own:
                stem = "-".join(filter(None, ["audit", name, record.claim.metric if len(own) > 1 else ""]))
                while stem.lower() in map(str.lower, records):
                    stem += "_"
                records[stem] = record
    return records


def _short_names(files: list[Path]) -> list[str]:
    """Name each file by the parts of its path that the others do not all share."""
    if len(files) < 2:
        return [""]
    paths = [path.absolute().with_suffix("").parts for path in files]
    shared = set(paths[0]).intersection(*paths)
    names = ["-".join(part for part in parts if part not in shared) or parts[-1] for parts in paths]
    return [re.sub(r"[^\w-]+", "_", name)[-60:] for name in names]
