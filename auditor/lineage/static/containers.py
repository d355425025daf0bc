"""Lists, dictionaries and the builtins that work on them."""

from auditor.lineage.static.indexing import Key, read, winner, write
from auditor.lineage.static.state import Call
from auditor.lineage.static.values import Value, add_item, any_item, combine, of_kind, taints_in, taken_from


def call_builtin(call: Call) -> Value | None:
    name, first = call.name, call.argument(0) or Value()
    if name in ("int", "float", "round") and isinstance(first.constant, int | float):
        is_unchanged = name == "float" or isinstance(first.constant, int)
        if is_unchanged:
            return first
        return Value()
    if name in ("list", "tuple", "set", "tqdm", "iter", "reversed", "copy", "deepcopy"):
        if call.positional:
            return first.copy_with()
        return Value(items=[])
    if name in ("dict", "defaultdict", "OrderedDict"):
        if call.positional and name == "dict":
            return first.copy_with()
        return Value(entries=dict(call.keywords))
    if name == "DataFrame" and of_kind(taints_in(first), "score") and not combine(first).rows:
        # A table of results keeps its columns apart, since one may choose and another be reported.
        table = first if first.entries else any_item(first)
        if table.entries:
            return table.copy_with()
        return None
    if name == "next":
        return any_item(first)
    if name in ("range", "linspace", "logspace", "geomspace"):
        return Value(taints=taints_in(*call.positional))
    if name in ("zip", "enumerate", "product"):
        return _zip([Value(), first] if name == "enumerate" else call.positional, in_step=name != "product")
    return None


def _zip(sequences: list[Value], *, in_step: bool) -> Value:
    lengths = {len(each.items) for each in sequences if each.items}
    if not in_step or len(lengths) != 1:
        typical = Value(items=[any_item(each) for each in sequences])
        return Value(element=typical, is_folds=any(each.is_folds for each in sequences))
    rows = [
        Value(items=[taken_from(each, each.items[at]) if each.items else any_item(each) for each in sequences])
        for at in range(lengths.pop())
    ]
    return Value(items=rows)


def call_method(receiver: Value, call: Call) -> Value:
    name, first = call.name, call.argument(0) or Value()
    if name in ("append", "add", "insert") and receiver.kind == "plain" and call.positional:
        add_item(receiver, call.state.collected(call.positional[-1]))
        # A data frame returns itself with the row added, where a list returns nothing.
        if receiver.items is not None:
            return Value()
        return receiver
    if name in ("extend", "update"):
        for key, value in ((first.entries or {}) | call.keywords).items():
            write(receiver, [Key(Value(constant=key))], value)
        for item in list(first.items or ([] if first.entries else [any_item(first)])):
            add_item(receiver, item)
        receiver.taints |= first.taints if first.contents else frozenset()
        return Value()
    if name in ("remove", "discard", "pop"):
        receiver.taints |= taints_in(first)
    if name in ("get", "pop", "setdefault"):
        return read(receiver, [Key(first)])
    if name == "items" and receiver.entries and not receiver.element:
        pairs = [Value(items=[Value(constant=key), value]) for key, value in receiver.entries.items()]
        return Value(items=pairs, taints=receiver.taints)
    if name == "items":
        return Value(element=Value(items=[Value(taints=receiver.taints), any_item(receiver)]))
    if name == "values" and receiver.entries:
        return Value(items=receiver.contents, taints=receiver.taints)
    if name == "keys" and receiver.entries is not None:
        return Value(taints=receiver.taints)
    if name == "copy":
        return receiver.copy_with()
    if name in ("head", "tail") and first.constant == 1:
        return winner(receiver)
    result = combine(receiver, *call.arguments)
    if name == "index":
        return result.copy_with(taints=result.taints - of_kind(result.taints, "score"))
    return result
