"""Functions, methods and attributes of arrays and data frames."""

import ast
import re
from itertools import pairwise

from auditor.lineage import vocabulary as words
from auditor.lineage.static import estimators, operators, reductions, splitting
from auditor.lineage.static.indexing import Key, as_selection, pick_columns, pick_rows, read, without_columns, write
from auditor.lineage.static.rows import Cut, narrowed, shared_cuts
from auditor.lineage.static.state import Call
from auditor.lineage.static.values import Taint, Value, combine, of_kind, texts_in

_PRODUCTS = {"mul": ast.Mult(), "multiply": ast.Mult(), "dot": ast.MatMult(), "matmul": ast.MatMult()}


def call_function(call: Call) -> Value | None:
    name, first, given = call.name, call.argument(0) or Value(), combine(*call.arguments)
    if name in words.SUPERVISED_SCORES | words.ASSOCIATIONS:
        return reductions.association(call.arguments, call)
    if name in words.WHOLE_COLUMN_TRANSFORMS and call.setting("axis") != 1 and not given.is_structural:
        return given.with_taints([Taint("preprocessing", name, given.rows, call.location)])
    if name in _PRODUCTS and call.positional[1:]:
        return operators.operate(_PRODUCTS[name], first, call.positional[1], call.state, call.location)
    if name == "resample":
        return splitting.resample(call)
    if name in ("choice", "choices", "repeat", "sample"):
        return splitting.sample(combine(first), call)
    if name == "shuffle" and len(call.positional) > 1:
        return Value(items=[each.copy_with() for each in call.positional])
    if name in words.STACKS:
        return splitting.stack(call.positional[:2] if name == "append" else first.contents or [first], call)
    if name in ("split", "array_split") and len(call.positional) > 1 and (edges := call.positional[1].items):
        bounds = [None, *(Key(edge, f"{call.location} {at}") for at, edge in enumerate(edges)), None]
        return Value(items=[pick_rows(first, Key(Value(), bounds=pair)) for pair in pairwise(bounds)])
    if name in words.STRUCTURAL:
        return _structure(first, call)
    if name in ("where", "flatnonzero", "nonzero") and len(call.positional) == 1 and first.mask:
        return first.copy_with(rows=narrowed(first.rows, [first.mask]), mask=None)
    if name == "delete":
        if call.setting("axis", place=2) == 1:
            return without_columns(first, call.argument(1) or Value())
        return first.copy_with()
    if name in words.BLANKS:
        return Value("data", rows=given.rows)
    if name in words.TABLE_CLASSES:
        return _new_table(first, call)
    return None


def _new_table(content: Value, call: Call) -> Value:
    whole = combine(content if call.positional else call.argument(None, "data") or content)
    if not (content.entries and whole.rows):
        if whole.rows or whole.taints:
            return whole
        return combine(*call.arguments)
    table = Value("data", rows=whole.rows)
    for column, value in content.entries.items():
        write(table, [Key(Value(constant=str(column)))], value)
    return table


def _structure(table: Value, call: Call) -> Value:
    is_mask = call.name not in ("rolling", "expanding", "ewm", "resample")
    return combine(table).copy_with(is_structural=True, mask=Cut(call.state.tick(), True) if is_mask else None)


def call_method(table: Value, call: Call) -> Value:
    name, first = call.name, call.argument(0) or Value()
    if name in ("groupby", "pivot_table"):
        grouped = table.copy_with(grouped_by=texts_in(*call.arguments) | combine(*call.arguments).origins)
        if name == "groupby":
            return grouped
        return reductions.statistic(grouped, call)
    if name in words.AGGREGATIONS and not first.rows and (learned := _aggregate(table, first, call)):
        if name == "transform":
            return combine(table, learned)
        return learned
    if name in words.ASSOCIATIONS:
        return reductions.association([table, *call.arguments], call)
    if name in words.STRUCTURAL:
        return _structure(table, call)
    if name in words.SORTS and of_kind(table.all_taints(), "score"):
        return reductions.sort(table, call)
    if name in _PRODUCTS:
        return operators.operate(_PRODUCTS[name], table, first, call.state, call.location)
    if name == "rank" and call.setting("axis") != 1 and not (table.grouped_by or table.is_structural):
        return table.with_taints([Taint("preprocessing", name, table.rows, call.location)])
    if name == "astype" and first.name == "bool":
        return table.copy_with(mask=Cut(call.state.tick(), True, by=table.origins))
    if name == "pop":
        column = pick_columns(table, Key(first, "popped"))
        table.become(without_columns(table, first))
        return column
    if name in ("filter", "reindex") or (name == "take" and call.setting("axis") == 1):
        return table.with_taints(as_selection(table, *call.arguments)).copy_with(lacks_columns=True)
    if name == "select_dtypes":
        return combine(table).copy_with(lacks_columns=True)
    if name == "assign" or (name == "fillna" and first.entries and not first.element):
        result = table.copy_with()
        for label, value in ((first.entries or {}) | call.keywords).items():
            key = Key(Value(constant=label))
            write(result, [key], value if name == "assign" else combine(pick_columns(table, key), value))
        return result
    if name in words.COMPARISONS:
        return operators.compare(ast.Lt(), table, first, call.state, call.location)
    if moved := _move_rows(table, first, call):
        return moved
    if name == "apply" and table.grouped_by and shared_cuts(first.rows)[-1:] != shared_cuts(table.rows)[-1:]:
        return combine(first)  # the function picks some rows of each group
    keeps_mask = name in ("to_numpy", "ravel", "copy")
    return combine(table, *call.arguments).copy_with(rows=table.rows, mask=table.mask if keeps_mask else None)


def _aggregate(table: Value, how: Value, call: Call) -> Value | None:
    if how.kind == "summary":
        return how
    named = texts_in(*call.arguments) | {how.name.rpartition(".")[2]}
    is_statistic = named & (words.STATISTICS | words.TOTALS) and call.setting("axis") != 1
    if is_statistic and (table.grouped_by or call.name == "agg"):
        return reductions.statistic(table, call)
    return None


def _move_rows(table: Value, first: Value, call: Call) -> Value | None:
    name = call.name
    if name in ("sample", "repeat"):
        return splitting.sample(table, call)
    if name == "drop":
        return splitting.drop(table, call)
    if name == "append":
        return splitting.stack([table, *(first.contents or [first])], call)
    if name == "align":
        return Value(items=[table.copy_with(), first.copy_with()])
    if name == "take":
        return pick_rows(table, Key(first))
    if name == "split" and first.rows:  # a splitter made by code that is out of sight
        return estimators.call_method(Value("object"), call)
    if name in ("isin", "between", "eq", "query", "head", "tail"):
        if name in ("head", "tail"):
            own = Cut(call.state.tick(), True)
        else:
            own = _mask(table, call)
        cut = next(iter(splitting.last_cut(combine(first), table)), own)
        is_mask = name in ("isin", "between", "eq")
        if is_mask:
            return table.copy_with(mask=cut)
        return table.copy_with(rows=narrowed(table.rows, [cut]), pieces=())
    return None


def _mask(table: Value, call: Call) -> Cut:
    cut = operators.mask_on(table, call.state, call.location)
    if call.name == "query":
        text = " ".join(texts_in(*call.positional))
        return cut._replace(by=frozenset(re.findall(r"\b(\w++) *==", text)), reads=frozenset(re.findall(r"\w++", text)))
    if call.name == "eq":
        return cut._replace(by=table.origins)
    return cut


def attribute(value: Value, name: str) -> Value:
    """Follow an attribute of a table, a summary or a plain value."""
    if name in words.SHAPES:
        return Value()
    if name in ("columns", "feature_names") and value.kind == "data":
        return Value(taints=of_kind(value.taints, "selection"))
    if name == "index" and value.kind == "data":
        return Value("data", rows=value.rows, taints=of_kind(value.taints, "resampling", "ranking"))
    if name == "name" and value.kind == "data" and len(value.origins) == 1:
        return Value(constant=min(value.origins))
    if name == "dt":  # counting days from the first date only moves the origin
        return value.copy_with(taints=value.taints - of_kind(value.taints, "statistic"))
    if name in ("values", "T", "str", "cat", "codes", "index", "columns", *words.ROW_INDEXERS):
        return value
    return read(value, [Key(Value(constant=name))])
