"""Reading and writing the rows and columns of tables, and the items of containers."""

from typing import NamedTuple

from auditor.lineage.static.rows import Cut, Rows, Stack, narrowed, overlap, shared_cuts, united
from auditor.lineage.static.values import (
    UNKNOWN,
    UNNAMED,
    Taint,
    Taints,
    Value,
    add_item,
    any_item,
    combine,
    is_whole_table,
    join,
    of_kind,
    taints_in,
    taken_from,
    texts_in,
)


class Key(NamedTuple):
    """One axis of a subscript. `spelling` tells apart the keys whose value is not known."""

    value: Value
    spelling: str = ""
    bounds: tuple["Key | None", "Key | None"] | None = None
    variables: tuple[Value, ...] = ()  # the same spelling means another place once these change

    @property
    def is_everything(self) -> bool:
        return self.bounds == (None, None)

    @property
    def picks_rows(self) -> bool:
        table = combine(self.value)
        is_about_rows = self.value.mask or shared_cuts(table.rows) or of_kind(table.taints, "resampling")
        return bool(self.bounds or is_about_rows)


def read(base: Value, keys: list[Key], *, rows_first: bool = False) -> Value:
    if base.kind == "data":
        row_key, column_key = _axes(keys, rows_first)
        result = pick_rows(base, row_key) if row_key else base
        is_one_column = len(base.origins) == 1 and not is_whole_table(base)
        if len(keys) == 1 and column_key and is_one_column and not texts_in(column_key.value):
            return pick_columns(result, column_key).copy_with(origins=base.origins)
        if len(keys) > 1 and column_key:
            # Whatever code out of sight does with the outcome, it is a selection once it names the columns.
            unseen = of_kind(taints_in(column_key.value) - base.taints, "unseen")
            result = result.with_taints(each._replace(kind="selection") for each in unseen if each.relates)
        if column_key:
            return pick_columns(result, column_key)
        return result
    if base.kind == "object":
        return base
    if len(keys) > 1 or taints_in(keys[0].value):
        result = _item(base, keys[0]).copy_with()
    else:
        result = _item(base, keys[0])
    if base.kind == "summary":
        result = about_columns(
            result, texts_in(*(key.value for key in keys)) or frozenset({UNNAMED + keys[-1].spelling})
        )
    if learned := taints_in(*(key.value for key in keys)):
        result = result.with_taints(learned - of_kind(learned, "score"))
    takes_one = not keys[0].bounds and keys[0].value.constant in (0, -1)
    if takes_one and of_kind(base.taints, "ranking"):
        return winner(result)
    return result


def winner(ranked: Value) -> Value:
    """Sorting scores chooses nothing until one end is taken."""
    rankings = of_kind(ranked.taints, "ranking")
    return ranked.copy_with(taints=ranked.taints - rankings | {each._replace(kind="tuning") for each in rankings})


def about_columns(summary: Value, names: frozenset[str]) -> Value:
    """Note which columns of a correlation matrix or of grouped statistics were looked up."""
    names = names.union(*(summary.columns[name].origins for name in names if name in summary.columns))
    taints = {each._replace(relates=each.relates | names) if each.relates else each for each in summary.taints}
    return summary.copy_with(taints=frozenset(taints), origins=names)


def _axes(keys: list[Key], rows_first: bool) -> tuple[Key | None, Key | None]:
    if len(keys) > 1:
        return keys[0], None if keys[1].is_everything else keys[1]
    if rows_first or keys[0].picks_rows:
        return (keys[0], None)
    return (None, keys[0])


def _item(base: Value, key: Key) -> Value:
    constant = key.value.constant
    if key.bounds:
        start, stop = (bound.value.constant if bound else None for bound in key.bounds)
        if base.items is not None and isinstance(start, int | None) and isinstance(stop, int | None):
            return base.copy_with(items=base.items[start:stop])
        return base.with_taints(taints_in(*(bound.value for bound in key.bounds if bound)))
    if base.items and isinstance(constant, int) and -len(base.items) <= constant < len(base.items):
        return taken_from(base, base.items[constant])
    if base.entries and constant in base.entries:
        return taken_from(base, base.entries[constant])
    return any_item(base)


def pick_rows(table: Value, key: Key) -> Value:
    if key.bounds:
        if key.is_everything:
            return table.copy_with()
        return table.copy_with(rows=_sliced(table, *key.bounds), pieces=())
    index = combine(key.value)
    if key.value.mask:
        cuts: tuple[Cut, ...] = (key.value.mask,)
    else:
        cuts = shared_cuts(index.rows)
    # Positions drawn with replacement copy the rows that they pick.
    if key.value.mask:
        copies = Taints()
    else:
        copies = of_kind(index.taints, "resampling")
    copies = frozenset(each if overlap(each.rows, table.rows) else each._replace(rows=table.rows) for each in copies)
    copies |= of_kind(index.taints, "unseen")  # code out of sight may have chosen the rows
    # A mask on stacked files usually parts them again, so nothing is assumed about which file it keeps.
    stacked = frozenset(part for part in table.rows if key.value.mask and isinstance(part.source, Stack))
    rows = narrowed(stacked or table.rows, cuts)
    if not key.value.mask and len(index.rows) > 1 and all(any(cut.by for cut in part.cuts) for part in index.rows):
        rows = united(narrowed(table.rows, part.cuts) for part in index.rows)  # positions gathered class by class
    return table.copy_with(rows=rows, taints=table.taints | copies, pieces=())


def _sliced(table: Value, start: Key | None, stop: Key | None) -> Rows:
    if len(table.pieces) == 2 and (start is None) != (stop is None):
        return table.pieces[stop is None]
    bounds = [(bound, side) for bound, side in ((start, True), (stop, False)) if bound and bound.value.constant != 0]
    return narrowed(
        table.rows,
        [
            Cut(bound.value.constant if bound.value.is_known else (bound.spelling, bound.variables), side)
            for bound, side in bounds
        ],
    )


def column_names(key: Value) -> list[str] | None:
    """Return the columns that a key names, if all of them are known."""
    keys = [key] if key.items is None else key.items
    is_known = keys and not key.element and all(isinstance(each.constant, str) for each in keys)
    if is_known:
        return [each.constant for each in keys]
    return None


def as_selection(table: Value, *keys: Value) -> Taints:
    """Whatever decides which columns are kept is a selection, however it was computed."""
    # Looping over a table gives keys that carry the table's own taints, which decide nothing.
    taints = taints_in(*keys) - table.all_taints()
    if any(key.contents for key in keys):
        deciding = of_kind(taints, "statistic", "tuning")
    else:
        deciding = of_kind(taints, "statistic")
    deciding |= of_kind(taints, "ranking")
    kept = of_kind(taints - deciding, "selection", "tuning", "preprocessing", "unseen")
    return kept | {each._replace(kind="selection", what=each.what or "a comparison of scores") for each in deciding}


def pick_columns(table: Value, key: Key) -> Value:
    names = column_names(key.value)
    taints = table.taints | as_selection(table, key.value, *(bound.value for bound in key.bounds or () if bound))
    if names is None:
        return table.copy_with(taints=taints, origins=frozenset({UNNAMED + key.spelling}))
    written = {name: table.columns[name] for name in names if name in table.columns}
    origins = frozenset(names).union(*(each.origins for each in written.values()))
    if key.value.items is not None:
        return table.copy_with(taints=taints, origins=origins, columns=written)
    column = combine(*written.values())
    return table.copy_with(
        taints=taints | column.taints, origins=origins, columns={}, trials=table.trials | column.trials, mask=None
    )


def without_columns(table: Value, key: Value, conditions: Taints = frozenset()) -> Value:
    dropped = column_names(key) or ()
    kept = {name: column for name, column in table.columns.items() if name not in dropped}
    return table.copy_with(
        columns=kept,
        taints=table.taints | as_selection(table, key, Value(taints=conditions)),
        origins=table.origins.difference(dropped),
        lacks_columns=True,
    )


def write(base: Value, keys: list[Key], value: Value, *, rows_first: bool = False) -> None:
    if base.kind != "data":
        _write_item(base, keys[0].value, value)
        return
    row_key, column_key = _axes(keys, rows_first)
    written = combine(value)
    taints = written.all_taints()
    is_partial = row_key is not None and not row_key.is_everything
    if is_partial:
        taints = frozenset(each for each in taints if not _is_out_of_fold(each, written.rows))
    names = column_names(column_key.value) if column_key else None
    for name in names or ():
        if is_partial and name in base.columns:
            earlier = [base.columns[name]]
        else:
            earlier = []
        column = Value("data", taints=taints, origins=written.origins, trials=written.trials)
        base.columns[name] = combine(column, *earlier)
    if names is None:
        base.taints |= taints
        base.trials |= written.trials
    if not any(part.source == other.source for part in base.rows for other in written.rows):
        base.rows = united([base.rows, written.rows])


def _is_out_of_fold(taint: Taint, written: Rows) -> bool:
    return bool(written) and not overlap(taint.rows, written)


def _write_item(container: Value, key: Value, value: Value) -> None:
    container.constant = UNKNOWN
    if container.entries is not None and key.is_known:
        container.entries[key.constant] = value
    elif container.kind == "plain":
        container.taints |= taints_in(key)
        if container.items:
            container.element, container.items = join(*container.contents), None
        add_item(container, value)
    else:
        container.taints |= taints_in(value)
