"""Cells as people save them, brought back to what the model was trained on."""

from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from auditor.errors import InputError
from auditor.estimators.introspection import walk_estimators
from auditor.inputs.models.model import Model
from auditor.names import Lookup
from auditor.wording import counted

# Below this share of numbers, a column is text by nature and not a damaged column of numbers.
_MOSTLY = 0.8


def tidy_cells(
    frame: pd.DataFrame, taken: tuple[str, ...], model: Model, name: str
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Respell categories that differ from the model's in case or spacing, and restore numbers read as text.

    An encoder that ignores unknown categories would otherwise score such rows wrongly, and in silence.
    """
    levels = _known_levels(model.estimator)
    unnamed_levels = set().union(*levels.values())
    mended: dict[str, Any] = {}
    notices = []
    for column in taken:
        values = frame[column]
        if model.reads_text or is_numeric_dtype(values) or values.dtype.kind in "mM":
            continue
        known = levels.get(column) or unnamed_levels
        lookup = Lookup(known)
        texts = [value for value in values.unique() if isinstance(value, str)]
        respelled = {text: found for text in texts if (found := lookup.find(text)) not in (None, text)}
        if column in levels and (unknown := [text for text in texts if text not in known and text not in respelled]):
            notices.append(
                f"Column {column} has {counted(values.isin(unknown).sum(), 'row')} in "
                "categories that the model never met."
            )
        if respelled:
            mended[column] = values.astype(object).replace(respelled)
        elif texts and not known.intersection(texts) and (numbers := _as_numbers(values, name)) is not None:
            mended[column] = numbers
    return frame.assign(**mended) if mended else frame, tuple(notices)


def _known_levels(estimator: Any) -> dict[str | None, set[str]]:
    levels: dict[str | None, set[str]] = {}
    for encoder in walk_estimators(estimator):
        categories = getattr(encoder, "categories_", [])
        for column, values in zip(
            getattr(encoder, "feature_names_in_", [None] * len(categories)), categories, strict=False
        ):
            levels.setdefault(column, set()).update(value for value in values if isinstance(value, str))
    return levels


def _as_numbers(values: "pd.Series[Any]", name: str) -> "pd.Series[Any] | None":
    text = values.astype(object).dropna().astype(str).str.normalize("NFKC").str.strip().str.replace("−", "-")
    text = text[text != ""]
    numbers = pd.to_numeric(text, errors="coerce")
    if text.empty or numbers.notna().mean() < _MOSTLY:
        return None
    if numbers.isna().any():
        raise InputError(
            f"{name} has text among the numbers of column '{values.name}' (data row "
            f"{numbers.index[numbers.isna()][0] + 1}). "
            "Mend the cell, or leave it empty if the value is missing."
        )
    return numbers.reindex(values.index)
