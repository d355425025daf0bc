"""Numbers as a spreadsheet or a statistics package writes them."""

import re

import pandas as pd

from auditor.errors import InputError

_COMMA_NUMBER = r"\s*[-+]?(\d*,\d+|\d+|\d{1,3}(\.\d{3})+(,\d+)?)([eE][-+]?\d+)?\s*"
_POINT_NUMBER = r"\s*[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?\s*"
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)\s(?=\d{3}\b)")
_GAPS = (".", "?", "-", " .", " ?", " -", " ")


def with_local_numbers_read(table: pd.DataFrame, name: str, left_as_text: list[str]) -> pd.DataFrame:
    """Read numbers with decimal commas, thousands separators or marks for gaps. A file has one convention."""
    others = table.select_dtypes(exclude="number").drop(columns=left_as_text, errors="ignore")
    texts = {column: values.dropna().astype(str) for column, values in others.items()}
    texts = {column: values[~values.isin(_GAPS)] for column, values in texts.items()}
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
