"""Table files: Parquet, Excel, and text that may be compressed. The content tells which, not the name."""

import io
import zipfile
from importlib import import_module
from typing import Any

import pandas as pd

from auditor.errors import InputError, one_line
from auditor.inputs import limits
from auditor.inputs.tables.csv_file import parse_csv

_PARQUET, _OLD_EXCEL = b"PAR1", b"\xd0\xcf\x11\xe0"


def parse_table(content: bytes, name: str, *, target: str | None, encoding: str) -> pd.DataFrame:
    if content.startswith(_OLD_EXCEL):
        raise InputError(f"{name} is an old or encrypted Excel file. Save it as .xlsx or CSV.")
    try:
        if content.startswith(_PARQUET) and content.endswith(_PARQUET):
            return _parquet(content, name)
        if content.startswith(limits.ZIP):
            limits.refuse_large_archive(content, name)
            archive = zipfile.ZipFile(io.BytesIO(content))
            if "xl/workbook.xml" in archive.namelist():
                return _excel(content, name, target)
            content = archive.read(_only_member(archive, name))
        if (stream := limits.unpacking(content)) is not None:
            limits.refuse_large_stream(stream, name)
            stream.seek(0)
            content = stream.read()
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each format's library has errors of its own
        raise InputError(f"{name} is damaged or incomplete ({one_line(error)}). Save it again.") from None
    return parse_csv(content, name, target=target, encoding=encoding)


def _library(module: str, name: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"Reading {name} needs one more package: pip install {module.split('.')[0]}") from None


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    members = [each for each in archive.namelist() if not each.endswith("/") and not each.startswith("__MACOSX")]
    if len(members) != 1:
        raise InputError(f"{name} holds {len(members)} files. Unpack it, and give the one table.")
    return members[0]


def _parquet(content: bytes, name: str) -> pd.DataFrame:
    about = _library("pyarrow.parquet", name).ParquetFile(io.BytesIO(content)).metadata
    limits.refuse_shape(about.num_rows, about.num_columns, name)
    limits.refuse_size(sum(about.row_group(each).total_byte_size for each in range(about.num_row_groups)), name)
    frame = pd.read_parquet(io.BytesIO(content))
    if any(frame.index.names):
        return frame.reset_index()
    return frame


def _excel(content: bytes, name: str, target: str | None) -> pd.DataFrame:
    """Each sheet is read as the CSV that it would be saved as, so titles and gaps are treated alike."""
    _library("openpyxl", name)
    found, refusals = {}, []
    for sheet, cells in pd.read_excel(io.BytesIO(content), sheet_name=None, header=None, dtype=object).items():
        text = cells.dropna(axis=1, how="all").to_csv(index=False, header=False)
        try:
            found[sheet] = parse_csv(text.encode(), name, target=target, encoding="utf-8")
        except InputError as refusal:
            refusals.append(refusal)
    # A sheet of notes may mention the target too, but it is tiny beside the table.
    tables = [sheet for sheet, frame in found.items() if 10 * frame.size > max(each.size for each in found.values())]
    if len(tables) > 1:
        raise InputError(f"{name} has a table on each of the sheets {', '.join(map(str, tables))}. Keep only the one.")
    if not tables:
        raise refusals[0] if refusals else InputError(f"{name} has no rows. Check the file.")
    return found[tables[0]]
