"""Reading a CSV file as its author's `pandas.read_csv` gave it.

The target column is known, so the right separator and header row are the ones that yield it.
"""

import csv
import io
import re
import warnings
from collections.abc import Callable
from itertools import islice
from typing import IO

import pandas as pd

from auditor.errors import InputError, one_line
from auditor.inputs.limits import MAX_COLUMNS, refuse_shape
from auditor.names import bare
from auditor.privacy import NO_HEADER, looks_like_data
from auditor.wording import suggestion

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30
_COMMA_NUMBER = r"\s*[-+]?(\d*,\d+|\d+|\d{1,3}(\.\d{3})+(,\d+)?)([eE][-+]?\d+)?\s*"
_POINT_NUMBER = r"\s*[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?\s*"
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)\s(?=\d{3}\b)")


def parse_csv(content: bytes, name: str, *, target: str | None, encoding: str) -> pd.DataFrame:
    def lines_after(skipped: int) -> IO[str]:
        # Decoded as it is read: a whole file as text would take several times its size.
        lines = io.TextIOWrapper(io.BytesIO(content), encoding)
        for _ in range(skipped):
            lines.readline()
        return lines

    try:
        head = [line.removeprefix("\ufeff") for line in islice(lines_after(0), _HEADER_WITHIN)]
        if not "".join(head).strip():
            raise InputError(f"{name} is empty. Give a table with a header row and one row for each case.")
        if (widest := max(line.count(mark) for line in head for mark in _SEPARATORS)) > MAX_COLUMNS:
            refuse_shape(1, widest + 1, name)
        header_row, separator = _find_header(head, name, target)
        refuse_shape(content.count(b"\n") - 1, head[header_row].count(separator) + 1, name)
        _refuse_repeated_names(_cells(head[header_row], separator), name)
        return _with_local_numbers_read(_read(lambda: lines_after(header_row), name, separator), name)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"Cannot read {name} as {encoding.removesuffix('-sig')} text ({one_line(error)}). "
            "If it is a CSV file, name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # a line of many columns, split by the wrong separator, is one over-long cell
        return []


def _find_header(head: list[str], name: str, target: str | None) -> tuple[int, str]:
    layouts = {(row, mark): _cells(line, mark) for row, line in enumerate(head) for mark in _SEPARATORS}

    def filled(layout: tuple[int, str]) -> int:
        return sum(bool(cell.strip()) for cell in layouts[layout])

    wanted = None if target is None else bare(target)
    holding = (layout for layout, cells in layouts.items() if wanted is None or wanted in map(bare, cells))
    widest, fallback = max(map(filled, layouts)), None
    for layout in holding:
        # A title may mention the target, but only the header is about as wide as the rows.
        if filled(layout) >= widest - 1 and filled(layout) > widest / 2:
            return layout
        if fallback is None or filled(layout) > filled(fallback):
            fallback = layout
    if fallback is None:
        raise InputError(f"{name} has no column '{target}'. {_advice(layouts, str(target))}")
    return fallback


def _advice(layouts: dict[tuple[int, str], list[str]], target: str) -> str:
    """Return the columns to choose from. The first full line is the header only if no cell of it recurs below."""
    widest = max(map(len, layouts.values()))
    lines = [cells for cells in layouts.values() if len(cells) == widest]
    header, *rows = [cells for cells in lines if 2 * sum(map(bool, cells)) >= widest] or lines
    if looks_like_data(header) or any(cell and cell == row[place] for row in rows for place, cell in enumerate(header)):
        return NO_HEADER
    return suggestion(target, filter(None, header))


def _refuse_repeated_names(header: list[str], name: str) -> None:
    named = pd.Series([cell for cell in header if cell.strip()])
    if named.duplicated().any():
        if looks_like_data(named):
            raise InputError(f"The first row of {name} looks like data. Give it a header.")
        raise InputError(
            f"{name} has more than one column named '{named[named.duplicated()].iloc[0]}'. Rename or remove one."
        )


def _read(lines: Callable[[], IO[str]], name: str, separator: str) -> pd.DataFrame:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            warnings.simplefilter("error", pd.errors.DtypeWarning)
            try:
                return pd.read_csv(lines(), sep=separator, index_col=False)
            except pd.errors.DtypeWarning:  # read in pieces, a column came out as numbers in some and text in others
                return pd.read_csv(lines(), sep=separator, index_col=False, low_memory=False)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(f"{name} has rows that do not fit its header ({one_line(error)}). Mend them.") from None


def _with_local_numbers_read(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Read numbers that have decimal commas or thousands separators. One file keeps to one convention."""
    texts = {column: values.dropna().astype(str) for column, values in table.select_dtypes(exclude="number").items()}
    texts = {
        column: values
        for column, values in texts.items()
        if values.head(1).str.fullmatch("[-+0-9.,eE \u00a0\u202f]+").any()
    }
    texts = {column: values.str.replace(_SPACE_IN_NUMBER, "", regex=True) for column, values in texts.items()}
    by_comma, by_point = (
        {column for column, values in texts.items() if values.str.fullmatch(form).all()}
        for form in (_COMMA_NUMBER, _POINT_NUMBER)
    )
    has_commas = [column for column in texts if column in by_comma & by_point and texts[column].str.contains(",").any()]
    if has_commas and bool(by_comma - by_point) == bool(by_point - by_comma):
        row = texts[has_commas[0]].index[texts[has_commas[0]].str.contains(",")][0] + 1
        raise InputError(
            f"In {name}, column '{has_commas[0]}' holds numbers (as in data row {row}) whose comma may "
            "mark thousands or decimals. Save the numbers with a decimal point and no thousands separator."
        )
    for column in by_comma | by_point:
        is_by_comma = column not in by_point or (column in by_comma and bool(by_comma - by_point))
        if is_by_comma:
            digits = texts[column].str.replace(".", "").str.replace(",", ".")
        else:
            digits = texts[column].str.replace(",", "")
        table[column] = pd.to_numeric(digits)
    return table
