"""What the commands share: the --out and --format options, and writing the reports."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auditor.errors import InputError, MissingPangoError
from auditor.wording import printable

if TYPE_CHECKING:
    from auditor.record import AnyRecord
    from auditor.report.formats import Render

EXIT_CODES = {"fail": 1, "inconclusive": 3, "pass": 0}


def out_option(default: str | None, shown: str = "") -> click.Option:
    text = f"The folder for the reports ({shown or default})."
    return click.Option(["--out"], type=click.Path(path_type=Path), default=default, metavar="DIR", help=text)


def format_option(default: str = "json,html,pdf") -> click.Option:
    return click.Option(["--format", "formats"], default=default, metavar="A,B", help=f"What to write ({default}).")


def notify(message: str) -> None:
    click.echo(printable(message), err=True)


def write_reports(
    records: "Mapping[str, AnyRecord]",
    folder: Path,
    names: list[str],
    *,
    outdated: list[Path],
    render: "Render | None" = None,
) -> bool:
    """Write records, keyed by file stem, and return whether every format was written. Without Pango the others are."""
    from auditor.report import formats

    reports = formats.files_for(records, folder, names)
    written = list(reports)
    try:
        formats.write_files(reports, outdated=outdated, render=render or formats.render)
    except MissingPangoError as error:
        written = [path for path in reports if path.suffix != ".pdf"]
        notify(f"No PDF was written. {error}")
    _tell_set_aside(path for path in outdated if path not in written)
    if written:
        notify(f"Reports: {', '.join(map(str, written))}")
    return len(written) == len(reports)


def deliver(
    records: "Mapping[str, AnyRecord]",
    folder: Path,
    names: list[str],
    family: str = "audit",
    render: "Render | None" = None,
) -> None:
    from auditor.report.formats import earlier_reports

    # With no PDF possible, the record is what keeps the work from being lost.
    if (
        not write_reports(records, folder, names, outdated=earlier_reports(folder, records, family), render=render)
        and "json" not in names
    ):
        write_reports(records, folder, ["json"], outdated=[])


@contextlib.contextmanager
def no_stale_reports(folder: Path, family: str = "audit") -> Iterator[None]:
    """After a fault, no earlier report may pass for this run's. Bad input starts no run, and leaves them be."""
    from auditor.report.formats import earlier_reports, refuse_unwritable, set_aside

    refuse_unwritable(folder)
    try:
        yield
    except (InputError, BrokenPipeError):
        raise
    except BaseException:
        with contextlib.suppress(OSError):
            set_aside(earlier := earlier_reports(folder, {}, family))
            _tell_set_aside(earlier)
        raise


def _tell_set_aside(paths: Iterable[Path]) -> None:
    for path in paths:
        notify(f"{path} was from an earlier run, and is now {path.stem}.previous{path.suffix}.")
