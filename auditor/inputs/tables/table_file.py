"""Table files, which may be compressed. The content tells the format, and not the name."""

import codecs
import io
import re
import tempfile
import zipfile
from collections.abc import Callable
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
import webencodings

from auditor.errors import InputError, one_line
from auditor.inputs import limits
from auditor.inputs.tables.csv_file import parse_csv
from auditor.inputs.tables.reading import Reading
from auditor.names import Lookup
from auditor.wording import listed, suggestion

_REFUSED = {
    "an old or encrypted Excel file": rb"\xd0\xcf\x11\xe0",
    "an R data file": rb"RD[XA][23]\n|X\n\x00\x00\x00",
    "an HDF5 file": rb"\x89HDF",
    "a MATLAB file": rb"MATLAB \d",
    "a pickle": rb"\x80[\x02-\x05]",
    "a NumPy file": rb"\x93NUMPY",
    "an SQLite database": rb"SQLite format",
    "an ORC file": rb"ORC[\x00-\x1f]",
    "an Avro file": rb"Obj\x01",
    "a PDF": rb"%PDF-",
    "a Zstandard archive": rb"\x28\xb5\x2f\xfd",
    "an XML or HTML file": rb"(?i)\s*<(\?xml|!doctype|html|table)",
    "an ARFF file": rb"(?i)(%[^\n]*\n|\s)*+@relation",
    "a JSON document, and not JSON lines": rb'\s*(\[\s*[{\[]|\{\s*\n|\{"[^"]*": ?[{\[])',
}


def parse_table(content: bytes, name: str, reading: Reading) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Return the table, and a notice of any sheets that were not read."""
    try:
        if content.startswith(limits.ZIP):
            limits.refuse_large_archive(content, name)
            archive = zipfile.ZipFile(io.BytesIO(content))
            if "xl/workbook.xml" in archive.namelist():
                return _excel(content, name, reading)
            content = archive.read(_only_member(archive, name))
        if reading.sheet is not None:
            raise InputError(f"{name} is not an Excel workbook, so it has no sheet '{reading.sheet}'.")
        if (stream := limits.unpacking(content)) is not None:
            limits.refuse_large_stream(stream, name)
            stream.seek(0)
            content = stream.read()
        for description, mark in _REFUSED.items():
            if re.match(mark, content):
                raise InputError(f"{name} is {description}, which auditor does not read. Save it as .xlsx or CSV.")
        for mark, read in _READERS.items():
            if re.match(mark, content):
                return read(content, name), ()
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each format's library has errors of its own
        raise InputError(f"{name} is damaged or incomplete ({one_line(error)}). Save it again.") from None
    return parse_csv(_as_utf8(content, name, reading.encoding), name, reading), ()


def _as_utf8(content: bytes, name: str, encoding: str) -> bytes:
    try:
        # A byte-order mark overrides the stated encoding.
        text, _ = webencodings.decode(content, webencodings.Encoding(encoding, codecs.lookup(encoding)), "strict")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"Cannot read {name} as {encoding.removesuffix('-sig')} text ({one_line(error)}). "
            "If it is a CSV file, name its encoding, such as --encoding cp1252."
        ) from None
    return content if content.isascii() and len(text) == len(content) else bytes(text.encode())  # spares a copy


def _library(module: str, name: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"Reading {name} needs one more package: pip install {module.split('.')[0]}") from None


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    members = [each for each in archive.namelist() if not each.endswith("/") and not each.startswith("__MACOSX")]
    if "mimetype" in members:
        raise InputError(f"{name} is an OpenDocument file, which auditor does not read. Save it as .xlsx or CSV.")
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


def _feather(content: bytes, name: str) -> pd.DataFrame:
    _library("pyarrow", name)
    return pd.read_feather(io.BytesIO(content))


def _spss(content: bytes, name: str) -> pd.DataFrame:
    _library("pyreadstat", name)
    with tempfile.TemporaryDirectory() as folder:  # its reader takes only a path
        (path := Path(folder, "table.sav")).write_bytes(content)
        return pd.read_spss(path)


_READERS: dict[bytes, Callable[[bytes, str], pd.DataFrame]] = {
    rb"PAR1[\x00-\x1f]": _parquet,
    rb"ARROW1\x00|FEA1\x00": _feather,
    rb"\$FL[23]@": _spss,
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": lambda content, _: pd.read_stata(io.BytesIO(content)),
    rb"\x00{12}\xc2\xea\x81\x60": lambda content, _: pd.read_sas(
        io.BytesIO(content), format="sas7bdat", encoding="infer"
    ),
    rb"HEADER RECORD\*{7}": lambda content, _: pd.read_sas(io.BytesIO(content), format="xport", encoding="latin-1"),
    rb'\{\s*"': lambda content, _: pd.read_json(io.BytesIO(content), lines=True, dtype=False, precise_float=True),
}


def _excel(content: bytes, name: str, reading: Reading) -> tuple[pd.DataFrame, tuple[str, ...]]:
    _library("openpyxl", name)
    book = pd.read_excel(
        io.BytesIO(content), sheet_name=None, header=None, dtype=object, keep_default_na=False, na_values=[""]
    )
    sheets = {str(sheet): cells for sheet, cells in book.items() if cells.size}
    if reading.sheet is not None:
        if (sheet := Lookup(sheets).find(reading.sheet)) is None:
            raise InputError(f"{name} has no sheet '{reading.sheet}'. {suggestion(reading.sheet, sheets)}")
        return _sheet(sheets[sheet], name, reading), ()
    found, refusals = {}, []
    for sheet, cells in sheets.items():
        try:
            found[sheet] = _sheet(cells, name, reading)
        except InputError as refusal:
            refusals.append(refusal)
    # A sheet of notes may mention the target too, but it is tiny beside the table.
    tables = [sheet for sheet, frame in found.items() if 10 * frame.size > max(each.size for each in found.values())]
    if len(tables) > 1:
        raise InputError(
            f"{name} has a table on each of the sheets {listed(tables)}. "
            "Name one with --sheet, and any test rows with --test-sheet."
        )
    if not tables:
        raise refusals[0] if refusals else InputError(f"{name} has no rows. Check the file.")
    if others := [sheet for sheet in sheets if sheet != tables[0]]:
        return found[tables[0]], (
            f"{name}: the sheet {tables[0]} was read, and not {listed(others)}. --sheet names another.",
        )
    return found[tables[0]], ()


def _sheet(cells: pd.DataFrame, name: str, reading: Reading) -> pd.DataFrame:
    """A sheet is read as the CSV that it would be saved as, so titles and gaps are treated alike. Dates stay dates."""
    cells = cells.dropna(axis=1, how="all")
    table = parse_csv(cells.to_csv(index=False, header=False).encode(), name, reading)
    for column, (_, own) in zip(table.columns, cells.tail(len(table)).items(), strict=False):
        if own.notna().any() and all(isinstance(cell, datetime) for cell in own.dropna()):
            table[column] = pd.to_datetime(table[column], format="ISO8601")
    return table
