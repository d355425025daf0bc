"""The options of `curve`: its own, and those that it shares with `audit`."""

from typing import Annotated

from msgspec import Meta, Struct

from auditor.inputs.config.options import DOCS, Doc, docs_of

Sizes = tuple[Annotated[int, Meta(ge=20, le=10**12)], ...]


class CurveOptions(Struct, frozen=True, kw_only=True):
    metric: Annotated[str | None, Doc("NAME", "The metric (accuracy, or r2 for a quantity).")] = None
    sizes: Annotated[
        Sizes, Doc("A,B", "The sizes to measure (from 50 to all rows, evenly on a log scale).", "list")
    ] = ()
    forecast: Annotated[Sizes, Doc("A,B", "The sizes to forecast (twice and four times the rows).", "list")] = ()
    goal: Annotated[float | None, Doc("X", "A score to reach: the report says how many rows it would take.")] = None
    all_fits: Annotated[bool, Doc("", "Run every fold, even where more would not move the mean.", "flag")] = False


_SHARED = (
    "data target positive threshold weights group time ignore columns model_key encoding sheet folds seed jobs"
    " scheduler plain_search trust module"
)
CURVE_DOCS = {
    "model": Doc("FILE", "A model, fitted or not. Repeat it to compare several.", "many"),
    **docs_of(CurveOptions),
    **{name: DOCS[name] for name in _SHARED.split()},
    "repeats": Doc("N", "Repeats of the cross-validation at each size (3)."),
}
