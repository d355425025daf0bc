"""Calls that boil rows down to a statistic, or scores down to a winner."""

from auditor.lineage import vocabulary as words
from auditor.lineage.static.rows import Cut
from auditor.lineage.static.state import Call
from auditor.lineage.static.values import Taint, Taints, Value, any_item, combine, join, of_kind, taints_in, texts_in


def reduce(subject: Value, call: Call, axis: Value | None) -> Value:
    """Follow `subject.mean()`, `np.mean(subject)` and their kin."""
    table = combine(subject)
    holds_scores = of_kind(taints_in(subject, *call.arguments), "score") and not subject.trials
    if table.kind != "data" or holds_scores:
        return _reduce_scores(subject, call, axis)
    if axis and _stays_within_rows(axis):
        return table.copy_with(
            mask=(subject.mask or Cut(call.state.tick(), True)) if call.name in ("any", "all") else None
        )
    if table.is_compared and call.name not in words.PLACES_OF_EXTREMES:
        return call.state.score(table, call.location)
    if table.is_structural and subject.mask:
        return Value()
    if table.trials or table.is_structural:
        return table
    if call.name in words.STATISTICS or subject.grouped_by or subject.is_product:
        return statistic(subject, call)
    return Value(taints=of_kind(table.taints, "selection"))


def _stays_within_rows(axis: Value) -> bool:
    return all(each.is_known and each.constant not in (0, "index", "rows") for each in axis.items or [axis])


def statistic(subject: Value, call: Call) -> Value:
    table = combine(subject)
    if call.name != "describe":
        what = f"the {call.name.removeprefix('nan').replace('_', ' ')}"
    else:
        what = "a summary"
    if subject.is_product:
        relates = table.origins
    else:
        relates = frozenset[str]()
    if subject.grouped_by is not None:
        named = {str(key) for each in call.arguments for key in each.entries or ()} | texts_in(*call.arguments)
        what, relates = "a statistic by group", subject.grouped_by | table.origins | named
    taint = Taint("statistic", what, table.rows, call.location, relates=relates, order=call.state.tick())
    return Value("summary", taints=table.taints | {taint}, origins=table.origins)


def association(tables: list[Value], call: Call) -> Value:
    table = combine(*tables)
    uses_outcome = call.name in words.SUPERVISED_SCORES
    # Only a taint that relates something can later be narrowed to a column.
    taint = Taint("statistic", call.name, table.rows, call.location, uses_outcome, table.origins or frozenset({""}))
    return Value("summary", taints=table.taints | {taint}, columns=table.columns)


def _reduce_scores(subject: Value, call: Call, axis: Value | None) -> Value:
    everything = combine(subject, *call.arguments)
    taints = everything.all_taints()
    if call.name in words.AVERAGES and axis is None and subject.grouped_by is None:
        return everything.copy_with(taints=call.state.average(everything.taints))
    choice = call.state.choice(_deciding(subject, call), call.location)
    outcome = taints - of_kind(taints, "score") | choice
    if call.name in words.PLACES_OF_EXTREMES:
        return Value(taints=outcome)
    if call.name not in words.EXTREMES:
        return everything
    if len(call.positional) > 1:
        return join(*call.positional).with_taints(outcome)
    # The widest gap in a ROC curve is the Kolmogorov-Smirnov statistic, a measure in its own right.
    is_a_measure = {each.what for each in of_kind(taints, "score")} == {"roc_curve"}
    if is_a_measure:
        return everything
    return _one_of(subject, call).with_taints(outcome)


def _deciding(subject: Value, call: Call) -> Taints:
    """Return what the items are ordered by, which may be one of several scores that each holds."""
    if key := call.keywords.get("key"):
        return taints_in(key) or taints_in(subject)
    columns = [column for name, column in (subject.entries or {}).items() if name in texts_in(*call.arguments)]
    if call.name == "sort_values" and columns:
        return taints_in(*columns)
    return taints_in(subject, *call.arguments)


def _one_of(subject: Value, call: Call) -> Value:
    is_a_key = subject.entries is not None and "key" in call.keywords
    if is_a_key:
        return Value(taints=subject.taints)
    return any_item(subject)


def sort(subject: Value, call: Call) -> Value:
    taints = taints_in(subject, *call.arguments)
    choice = call.state.choice(_deciding(subject, call), call.location)
    if not (call.name in ("nlargest", "nsmallest") and call.setting("n", place=0) == 1):
        choice = frozenset(each._replace(kind="ranking") for each in choice)
    outcome = taints - of_kind(taints, "score") | choice
    if not subject.contents or call.name == "sort_values":
        return subject.with_taints(outcome)
    return Value(element=_one_of(subject, call), taints=outcome)
