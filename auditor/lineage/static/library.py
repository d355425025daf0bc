"""Sending each call into a library to the rule that describes it."""

import builtins

from auditor.inputs.script import INERT_MAGICS
from auditor.lineage import vocabulary as words
from auditor.lineage.static import containers, estimators, reductions, splitting, tables
from auditor.lineage.static.indexing import about_columns
from auditor.lineage.static.rows import Unseen
from auditor.lineage.static.state import Call
from auditor.lineage.static.values import Taint, Value, combine, of_kind, texts_in

_REDUCTIONS = words.STATISTICS | words.TOTALS | words.PLACES_OF_EXTREMES
_ESTIMATOR_METHODS = words.FITS | words.RESAMPLINGS | {"fit_transform"}


def call_function(dotted: str, call: Call) -> Value:
    name, state = call.name, call.state
    first, given = call.argument(0) or Value(), combine(*call.arguments)
    is_foreign = _is_foreign(dotted, call)
    _note_files_and_unread_code(dotted, call)
    if name in words.REPORTS:
        state.report(*call.arguments, Value(taints=call.conditions if name in ("dump", "save") else frozenset()))
        if name == "log":
            return given
        return Value()
    if dotted.partition(".")[0] in words.PLOTTING or name in words.SHAPES or name == "auc":
        return Value()
    if name in ("default_rng", "RandomState"):
        return Value(name="numpy.random")
    if name in ("get_scorer", "make_scorer", "check_scoring"):
        return Value(name="scorer")
    if name == "train_test_split":
        return splitting.train_test_split(call)
    if name == "train" and dotted.startswith(("xgboost", "lightgbm")):
        return estimators.train_booster(call)
    if known := _scoring(given, call) or _given_a_model(first, call) or containers.call_builtin(call):
        return known
    if given.rows and (known := tables.call_function(call)):
        return known
    if dotted in ("max", "min") and given.rows and call.positional[1:] and not of_kind(given.taints, "score"):
        return given
    if name in _REDUCTIONS:
        has_axis = dotted != name and name not in ("quantile", "percentile", "nanpercentile", "norm")
        return reductions.reduce(first, call, call.given(1 if has_axis else None, "axis"))
    if name in words.SORTS:
        return reductions.sort(first, call)
    if name in words.FACTORIES or (name[:1].isupper() and name not in words.TABLE_CLASSES):
        return estimators.construct(call, is_foreign=is_foreign)
    if name == "choice" and call.argument(1, "size"):
        return splitting.sample(state.new_source(), call)
    if is_foreign and given.rows:
        if len(given.origins) > 1:
            relates = given.origins
        else:
            relates = frozenset[str]()
        given.taints |= {Taint("unseen", name, given.rows, call.location, relates=relates)}
    is_loader = name.startswith(("read_", "load", "fetch_"))
    if (given.rows or given.taints) and not is_loader:
        return given
    table = state.new_source(Unseen(name, call.location, state.tick()) if is_foreign else None)
    if any(words.AGGREGATING_SQL.search(text) for text in texts_in(*call.arguments)):
        table.taints |= {Taint("unseen", "A query", state.new_source().rows, call.location)}
    return table


def _is_foreign(dotted: str, call: Call) -> bool:
    """Return whether the name comes from a module whose behaviour the reader does not know."""
    module = dotted.rpartition(".")[0].partition(".")[0]
    if "." not in dotted:
        return call.state.has_unknown_names and not hasattr(builtins, dotted)
    return module not in words.FAMILIAR_MODULES


def _note_files_and_unread_code(dotted: str, call: Call) -> None:
    path = call.argument(0, "filepath_or_buffer", "path_or_buf", "path", "io")
    if path and (call.name.startswith("read_") or call.name in words.WRITERS | {"loadtxt", "genfromtxt"}):
        call.state.files |= texts_in(path)
        if call.name in words.WRITERS:
            call.state.written |= texts_in(path)
    if call.name.startswith("load_") and dotted.startswith("sklearn."):
        call.state.loaders.add(call.name)
    if dotted.removeprefix("runpy.") in words.RUNS_TEXT and not _runs_an_inert_magic(call):
        call.state.unread.add((call.name, call.location))


def _runs_an_inert_magic(call: Call) -> bool:
    """A notebook that was exported as a script spells each magic as a call."""
    return call.name.endswith("_magic") and call.setting("magic_name", place=0) in INERT_MAGICS


def _scoring(given: Value, call: Call) -> Value | None:
    if call.name in words.CROSS_VALIDATIONS:
        return estimators.cross_validate(call)
    if given.trials and call.name in words.CURVES:
        curve = call.state.score(given, call.location, call.name, candidates=2)
        return Value(items=[curve, curve, Value()])
    if given.trials and words.METRIC.fullmatch(call.name):
        return call.state.score(given, call.location, call.name)
    return None


def _given_a_model(model: Value, call: Call) -> Value | None:
    features = call.argument(1, "X")
    if model.kind != "object":
        return None
    if call.name == "clone":
        return model.copy_with(fit=None)
    if features and call.name == "permutation_importance":
        taint = Taint("selection", call.name, combine(features).rows, call.location, True)
        return Value("summary", taints=frozenset({taint}))
    if features and call.name in ("scorer", "from_estimator", "plot_confusion_matrix", "plot_roc_curve"):
        return call.state.score(estimators.predict(model, features, call.state), call.location)
    return None


def call_method(receiver: Value, call: Call) -> Value:
    name = call.name
    _note_files_and_unread_code(name if name.endswith("_magic") else "", call)
    if name in _ESTIMATOR_METHODS and receiver.kind != "object":
        receiver.become(Value("object", taints=of_kind(receiver.taints, "tuning"), is_foreign=True))
    if name in words.REPORTS:
        call.state.report(*call.arguments, receiver)
        return Value()
    if receiver.kind == "object":
        return estimators.call_method(receiver, call)
    if (name in words.SHAPES and receiver.grouped_by is None) or words.DRAWING.fullmatch(name):
        return Value()
    if name in _REDUCTIONS:
        return reductions.reduce(receiver, call, call.given(None if name == "quantile" else 0, "axis"))
    if receiver.kind == "data":
        return tables.call_method(receiver, call)
    if name not in words.SORTS:
        return containers.call_method(receiver, call)
    keys = texts_in(*call.arguments)
    ranked = reductions.sort(about_columns(receiver, keys) if receiver.kind == "summary" else receiver, call)
    if name == "sort":
        receiver.become(ranked)
    return ranked
