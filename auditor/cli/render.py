from pathlib import Path

import click

from auditor.cli import output


@click.command("render", params=[output.out_option(None, "beside the record"), output.format_option("html,pdf")])
@click.argument("record", type=click.Path(path_type=Path))
def command(record: Path, out: Path | None, formats: str) -> int:
    """Write the reports again from a record, without the model or the data."""
    from auditor.report.formats import earlier_reports, parse_formats, refuse_unwritable
    from auditor.report.result import load

    names, folder, records = parse_formats(formats), out or record.parent, {record.stem: load(record)}
    refuse_unwritable(folder)
    namesake = folder / f"{record.stem}.json"
    has_other_record = namesake.is_file() and not namesake.samefile(record)
    if has_other_record:
        outdated = earlier_reports(folder, records, record.stem)
    else:
        outdated = []
    if output.write_reports(records, folder, names, outdated=outdated):
        return 0
    return 2
