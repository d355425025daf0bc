"""Calls that divide, draw or stack rows."""

from itertools import permutations

from auditor.lineage.facts import StatedSplit
from auditor.lineage.static.indexing import column_names, without_columns
from auditor.lineage.static.rows import Cut, Part, Stack, covers, narrowed, overlap, shared_cuts
from auditor.lineage.static.state import UNSEEN_KEYWORDS, Call
from auditor.lineage.static.values import COPYING, UNKNOWN, Taint, Taints, Value, combine, of_kind, taints_in

_DEFAULT_TEST_SIZE = 0.25
_MAX_PIECES = 12


def train_test_split(call: Call) -> Value:
    tables = [call.state.as_table(each) for each in call.positional]
    seed = call.setting("random_state")
    stated = StatedSplit(
        test_size=_test_size(call),
        seed=seed if type(seed) is int else None,
        stratified=call.given(None, "stratify") is not None,
        shuffled=bool(call.setting("shuffle", True)),
        location=call.location,
        train_size=_train_size(call),
    )
    # Notebooks often repeat a split after changing the columns. With one seed, the rows fall the same way.
    seeding = call.given(None, "random_state")
    is_repeatable = seeding or not stated.shuffled
    recipe = (stated.test_size, stated.train_size, stated.seed if seed is not UNKNOWN else seeding, stated.stratified)
    depth = sum(cut.is_random for table in tables[:1] for cut in shared_cuts(table.rows))
    test = Cut((recipe, depth) if is_repeatable else call.state.tick(), True, is_random=True)
    call.state.splits.setdefault(test, stated)
    sides = (test.other_side(), test)
    tables = [table.with_taints(chosen_seed(call)) for table in tables]
    return Value(
        items=[table.copy_with(rows=narrowed(table.rows, [cut]), pieces=()) for table in tables for cut in sides]
    )


def _test_size(call: Call) -> float | None:
    test, train = call.setting("test_size"), call.setting("train_size")
    if test is None and train is None:
        if UNSEEN_KEYWORDS in call.keywords:
            return None
        return _DEFAULT_TEST_SIZE
    if isinstance(test, int | float):
        return test
    return None


def _train_size(call: Call) -> float | None:
    train = call.setting("train_size")
    if isinstance(train, int | float) and call.setting("test_size") is None:
        return train
    return None


def chosen_seed(call: Call) -> Taints:
    """Return the choices behind a split's seed. A split drawn with the winning seed scores the winning rows again."""
    seed = call.given(None, "random_state")
    if seed:
        return of_kind(taints_in(seed), "tuning")
    return frozenset()


def sample(table: Value, call: Call) -> Value:
    is_replacing = call.setting("replace", call.name in ("resample", "choice", "choices", "repeat")) is True
    if call.setting("frac") == 1 and not is_replacing:
        return table.copy_with(pieces=())
    # The same number from each group changes the groups' shares, where the same fraction does not.
    if call.argument(None, "frac") is None:
        by = table.grouped_by or frozenset()
    else:
        by = frozenset[str]()
    cut = Cut(call.state.tick(), False, is_random=True, by=by, location=call.location if by else None)
    drawn = table.copy_with(rows=narrowed(table.rows, [cut]), pieces=())
    if is_replacing:
        return drawn.with_taints([Taint("resampling", COPYING, table.rows, call.location, True)])
    return drawn


def resample(call: Call) -> Value:
    drawn = [sample(call.state.as_table(each), call) for each in call.positional]
    if len(drawn) == 1:
        return drawn[0]
    return Value(items=drawn)


def _drops_columns(call: Call) -> bool:
    is_by_name = column_names(call.argument(0) or Value()) is not None
    return is_by_name or "columns" in call.keywords or call.setting("axis", place=1) in (1, "columns")


def drop(table: Value, call: Call) -> Value:
    labels = call.argument(0, "labels", "columns", "index") or Value()
    if _drops_columns(call):
        return without_columns(table, labels, call.conditions)
    return table.copy_with(rows=narrowed(table.rows, [cut.other_side() for cut in last_cut(labels, table)]), pieces=())


def last_cut(some: Value, whole: Value) -> list[Cut]:
    """Return the cut that took some rows out of the whole, if there is one."""
    return [cut for cut in shared_cuts(some.rows) if cut not in shared_cuts(whole.rows)][-1:]


def stack(tables: list[Value], call: Call) -> Value:
    result = combine(*tables)
    if call.setting("axis", place=2 if call.name == "append" else 1) in (1, -1, "columns"):
        return result
    pieces = [combine(each).rows for each in tables[:_MAX_PIECES]]
    copied = [
        some
        for (whole, first), (some, second) in permutations(zip(pieces, tables, strict=False), 2)
        if any(cut.by for cut in last_cut(second, first) or (shared_cuts(some)[-1:] if first is second else ()))
        and covers(whole, some)
    ]
    if copied:
        return result.with_taints([Taint("resampling", COPYING, copied[0], call.location, True)])
    is_two_tables = len(pieces) == 2 and all(pieces) and not overlap(*pieces)
    if is_two_tables and len({part.source for part in result.rows}) > 1:
        result.rows |= {Part(Stack(call.state.tick()))}
    return result.copy_with(pieces=tuple(pieces) if is_two_tables else ())
