"""Writing reports to disk. A reader never meets half a file, or a set from two different audits."""

import contextlib
import os
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from auditor.errors import InputError, MissingPangoError, OutputError
from auditor.record import AnyRecord
from auditor.wording import suggestion

FORMATS = ("json", "html", "pdf")


def parse_formats(text: str) -> list[str]:
    names = {name.strip().lower() for name in text.split(",")}
    for name in names - set(FORMATS):
        raise InputError(f"There is no format '{name}'. {suggestion(name, FORMATS)}")
    return [name for name in FORMATS if name in names]


def format_of(path: Path) -> str:
    (name,) = parse_formats(path.suffix.removeprefix(".").replace(",", ""))
    return name


def render(record: AnyRecord, name: str) -> bytes:
    if name == "json":
        return msgspec.json.format(msgspec.json.encode(record), indent=2) + b"\n"
    # Imported here: each takes half a second, and many runs want only the record.
    from auditor.report import html

    if name == "html":
        return html.render(record, for_print=False).encode()
    from auditor.report import pdf

    return pdf.render(html.render(record, for_print=True))


def paths_in(folder: Path, names: Iterable[str], stem: str = "audit") -> dict[str, Path]:
    return {name: folder / f"{stem}.{name}" for name in names}


def refuse_unwritable(folder: Path) -> None:
    """Find out before the work, not after it."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write reports to {folder}: {nearest} is not a writable folder. Choose another --out.")


def write_files(reports: Mapping[Path, AnyRecord], *, outdated: Iterable[Path] = ()) -> None:
    """Write every file in full before any takes its name. `outdated` files that are not replaced are set aside."""
    contents, missing_pango = {}, None
    for path, record in reports.items():
        try:
            contents[path] = render(record, format_of(path))
        except MissingPangoError as error:
            missing_pango = error
    write_atomically(contents, outdated)
    if missing_pango is not None:
        raise missing_pango


def write_atomically(contents: Mapping[Path, bytes], outdated: Iterable[Path] = ()) -> None:
    drafts = {path: path.with_name(f".{uuid.uuid4().hex}.part") for path in contents}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(contents[path])
        set_aside(each for each in outdated if each not in contents)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}. The reports were not saved.") from None
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()


def set_aside(paths: Iterable[Path]) -> None:
    for path in paths:
        path.replace(path.with_suffix(f".previous{path.suffix}"))


def earlier_reports(folder: Path, current: Mapping[str, AnyRecord], family: str = "audit") -> list[Path]:
    """Return the folder's reports that belong to none of the current records, which are keyed by file stem."""
    # Only a record marks a name like audit-f1 as ours, and not a file of the user's.
    records = (path for path in folder.glob(f"{family}-*.json") if "." not in path.stem)
    stems = [family, *(path.stem for path in records if b'"schema"' in path.read_bytes()[:30])]
    found: list[Path] = []
    for stem in stems:
        paths = {name: path for name, path in paths_in(folder, FORMATS, stem).items() if path.is_file()}
        if not (stem in current and "json" in paths and paths["json"].read_bytes() == render(current[stem], "json")):
            found += paths.values()
    return found
