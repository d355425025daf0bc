"""Writing reports to disk. A reader never meets half a file, or a set from two different audits."""

import contextlib
import os
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from auditor.errors import InputError, MissingPangoError, OutputError
from auditor.record import SCHEMA, AnyRecord, CurveRecord, Record
from auditor.wording import suggestion

FORMATS = {"json": "json", "html": "html", "pdf": "pdf", "markdown": "md", "junit": "xml", "sarif": "sarif"}
# One of these covers all the claims of a run.
_SUMMARIES = ("markdown", "junit", "sarif")
Content = AnyRecord | Sequence[AnyRecord]
Render = Callable[[Content, str], bytes]


def parse_formats(text: str, *, of_curve: bool = False) -> list[str]:
    by_suffix = {suffix: name for name, suffix in FORMATS.items()}
    names = {by_suffix.get(name, name) for name in map(str.strip, text.lower().split(","))}
    known = [name for name in FORMATS if not (of_curve and name in _SUMMARIES)]
    if unknown := names - set(known):
        name, scope = min(unknown), " for a curve" if of_curve else ""
        raise InputError(f"There is no format '{name}'{scope}. {suggestion(name, known)}")
    return [name for name in known if name in names]


def render(content: Content, name: str) -> bytes:
    if isinstance(content, Sequence):
        records = content
    else:
        records = [content]
    parse_formats(name, of_curve=isinstance(records[0], CurveRecord))
    # Imported here: charts and PDFs each take half a second, and many runs want neither.
    if name in _SUMMARIES:
        from auditor.report import junit, markdown, sarif

        audits = [each for each in records if isinstance(each, Record)]
        if name == "sarif":
            return _as_json(sarif.for_records(audits))
        if name == "junit":
            return junit.render(audits)
        return markdown.render(audits).encode()
    (record,) = records
    if name == "json":
        return _as_json(record)
    from auditor.report import html

    if name == "html":
        return html.render(record, for_print=False).encode()
    from auditor.report import pdf

    return pdf.render(html.render(record, for_print=True), _as_json(record))


def _as_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def record_schema() -> bytes:
    schema = msgspec.json.schema(Record)
    schema["$defs"]["Record"]["properties"]["schema"] = {"const": SCHEMA}
    schema["$defs"]["Record"]["required"].insert(0, "schema")
    return _as_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema})


def paths_in(folder: Path, names: Iterable[str], stem: str = "audit") -> dict[str, Path]:
    return {name: folder / f"{stem}.{FORMATS[name]}" for name in names}


def files_for(records: Mapping[str, AnyRecord], folder: Path, names: Sequence[str]) -> dict[Path, Content]:
    """Say what goes in each file. The records are keyed by file stem."""
    shared = [name for name in names if name in _SUMMARIES and len(records) > 1]
    own = [name for name in names if name not in shared]
    files: dict[Path, Content] = {
        path: record for stem, record in records.items() for path in paths_in(folder, own, stem).values()
    }
    return files | dict.fromkeys(paths_in(folder, shared).values(), tuple(records.values()))


def refuse_unwritable(folder: Path) -> None:
    """Find out before the work, not after it."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write reports to {folder}: {nearest} is not a writable folder. Choose another --out.")


def write_files(reports: Mapping[Path, Content], *, outdated: Iterable[Path] = (), render: Render = render) -> None:
    """Write every file in full before any takes its name. `outdated` files that are not replaced are set aside."""
    contents, missing_pango = {}, None
    for path, record in reports.items():
        (name,) = parse_formats(path.suffix.removeprefix(".").replace(",", ""))
        try:
            contents[path] = render(record, name)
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
        path.replace(previous_name(path))


def previous_name(path: Path) -> Path:
    return path.with_suffix(f".previous{path.suffix}")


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
