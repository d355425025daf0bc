"""Estimators, transformers, resamplers and searches: what fitting them learns, and where it goes."""

import re

from auditor.lineage import vocabulary as words
from auditor.lineage.facts import UNSTATED, Construction
from auditor.lineage.static.rows import Cut, Rows, narrowed, overlap, united
from auditor.lineage.static.splitting import chosen_seed
from auditor.lineage.static.state import AnalysisState, Call, Evaluation
from auditor.lineage.static.values import (
    EARLY_STOP,
    EVERY_COLUMN,
    UNNAMED,
    WHOLE_TABLE,
    Fit,
    Taint,
    Taints,
    Trial,
    Value,
    combine,
    is_whole_table,
    leaves,
    of_kind,
    taints_in,
    texts_in,
)

_MAX_STEPS = 100


def construct(call: Call, *, is_foreign: bool = False) -> Value:
    _note_construction(call)
    if words.SPLITTER.fullmatch(call.name):
        return _folds(call, Value("object", name=call.name))
    given = tuple(leaf for leaf in leaves(call.arguments) if leaf.kind == "object")
    steps = tuple(dict.fromkeys(step for each in given for step in (each, *each.steps)))[:_MAX_STEPS]
    taints = of_kind(taints_in(*call.arguments), "tuning", "selection")
    learns_nothing = any(call.setting(name) in values for name, values in words.IDLE_SETTINGS.items())
    model = Value("object", name="" if learns_nothing else call.name, steps=steps, taints=taints, is_foreign=is_foreign)
    if is_foreign and (table := combine(*call.arguments)).rows:
        model.taints |= {Taint("unseen", call.name, table.rows, call.location)}
    model.members = {name: value for name, value in call.keywords.items() if words.EARLY_STOPPING.fullmatch(name)}
    if call.name in words.FORMULA_MODELS and len(call.positional) > 1:
        _fit(model, call, call.positional[1], call.positional[0])
    elif call.setting("prefit") is True or call.name.endswith("Explainer"):
        model.fit = next((step.fit for step in steps if step.fit), None)
    elif call.name == "FrozenEstimator":
        model.taints = taints.union(*map(_learned_by, given))
    elif call.name in ("Pipeline", "make_pipeline") and given and (last := given[-1].fit):
        model.fit = last._replace(taints=last.taints.union(*map(_learned_by, given[:-1])))
    return model


def _note_construction(call: Call) -> None:
    def stated(value: Value) -> object:
        if value.is_known:
            return value.constant
        return UNSTATED

    keywords = tuple((name, stated(value)) for name, value in call.keywords.items())
    call.state.constructions[Construction(call.name, tuple(map(stated, call.positional)), keywords)] = None
    call.state.changes_settings |= bool(words.SEARCH.fullmatch(call.name))


def _folds(call: Call, splitter: Value) -> Value:
    """Return the splitter, ready to give one typical pair of training and test positions."""
    test = Cut(call.state.tick(), True, is_random=True)
    call.state.folds.add(test)
    positions = call.state.new_source()
    pair = [positions.copy_with(rows=narrowed(positions.rows, [cut])) for cut in (test.other_side(), test)]
    return splitter.copy_with(element=Value(items=pair), is_folds=True, taints=splitter.taints | chosen_seed(call))


def call_method(model: Value, call: Call) -> Value:
    name, features = call.name, call.argument(0, "X", "x", "data", "raw_documents")
    if name == "split":
        if model.is_folds:
            return model.copy_with(kind="plain")
        return _folds(call, Value())
    if name in ("set_params", "set_output", "add"):
        model.taints |= of_kind(taints_in(*call.arguments), "tuning")
        call.state.changes_settings |= name == "set_params"
        return model
    if features is None or name in words.IMPORTANCES:
        return attribute(model, name, call.state)
    outcome = call.given(1, "y", "Y", "labels")
    if name in words.RESAMPLINGS:
        return _resample(model, call, features, outcome)
    if name in words.FITS or name in ("fit_transform", "fit_predict"):
        _fit(model, call, features, outcome)
        if name in words.FITS:
            return model
    if name in ("transform", "fit_transform", "fit_predict") or words.LABEL_FREE_TRANSFORM.fullmatch(model.name):
        table = call.state.as_table(features)
        if name == "inverse_transform":
            return table
        return table.with_taints(_learned_by(model))
    if name in words.PREDICTIONS:
        return predict(model, features, call.state)
    if name in ("score", "evaluate"):
        return call.state.score(predict(model, features, call.state), call.location)
    if name == "shap_values":
        return attribute(model, "feature_importances_", call.state)
    given = combine(*call.arguments)
    if model.is_foreign and given.rows:
        return given.with_taints([Taint("unseen", f"{model.name}.{name}", given.rows, call.location)])
    return given


def _has_step(model: Value, pattern: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(step.name) for step in (model, *model.steps))


def _training(model: Value, call: Call, features: Value, outcome: Value | None) -> Fit:
    table = call.state.as_table(features)
    origins = combine(outcome).origins if outcome else frozenset()
    taints, classes = table.all_taints(without=origins), frozenset(step.name for step in (model, *model.steps))
    # An outcome that comes out of an imputer went into it, and helped to fill the other columns.
    mixed = {each for each in taints & taints_in(outcome or Value()) if EVERY_COLUMN in each.relates}
    taints |= {each._replace(uses_outcome=True) for each in mixed}
    is_named = not any(name.startswith((UNNAMED, WHOLE_TABLE)) for name in table.origins)
    return Fit(
        table.rows,
        taints,
        origins,
        call.location,
        order=call.state.tick(),
        classes=classes,
        columns=table.origins.union(table.columns) if is_named else frozenset(),
        has_every_column=is_whole_table(table) and not table.lacks_columns,
    )


def _fit(model: Value, call: Call, features: Value, outcome: Value | None) -> None:
    state = call.state
    fit = _training(model, call, features, outcome)
    watched = call.given(None, "validation_data", "eval_set", "evals", "valid_sets")
    if watched:
        watched_rows = _watched_rows(watched, fit.rows)
    else:
        watched_rows = frozenset()
    if words.SEARCH.fullmatch(model.name):
        fit = fit._replace(choice=search_choice(model, fit, state))
    elif watched_rows and _stops_early(model, call):
        fit = fit._replace(choice=Taint("tuning", EARLY_STOP, watched_rows, call.location, True))
    for step in (model, *model.steps):
        # A search fits copies, and leaves the estimator that it was given as it was.
        if step is model or not words.SEARCH.fullmatch(model.name):
            step.fit = fit
    if watched and watched_rows:
        seen = Trial(watched_rows, frozenset(), fit._replace(choice=None))
        epochs = state.score(Value(trials=frozenset({seen})), call.location, candidates=2)
        curves = {side + name: epochs if side else Value() for side in ("", "val_") for name in words.EPOCH_METRICS}
        model.members = model.members | {"history": Value(entries=curves)}


def _search_score(fit: Fit, state: AnalysisState) -> Taint:
    score = state.new_score(fit.rows, fit.location)
    trial = Trial(fit.rows, frozenset(), fit._replace(choice=None), is_cross_validated=True)
    state.search_scores[score.order] = Evaluation(trial, fit.location, score.order)
    return score


def search_choice(search: Value, fit: Fit, state: AnalysisState) -> Taint:
    order = _search_score(fit, state).order
    if search.name == "create_study":
        what = "the study"
    else:
        what = search.name
    return Taint("tuning", what, fit.rows, fit.location, True, order=order, among=frozenset({order}))


def _watched_rows(watched: Value, trained: Rows) -> Rows:
    tables = [leaf for leaf in leaves([watched]) if leaf.rows]
    unseen = [table.rows for table in tables if not overlap(table.rows, trained)]
    return united(unseen)


def _stops_early(model: Value, call: Call) -> bool:
    if model.name.startswith("CatBoost"):  # it keeps its best iteration by default
        return call.setting("use_best_model") is not False
    given = list(leaves(call.arguments))
    settings = [*model.members.items(), *call.keywords.items()]
    settings += [(str(key), value) for each in given for key, value in (each.entries or {}).items()]
    names = [name for name, value in settings if value.constant] + [each.name for each in given]
    return any(words.EARLY_STOPPING.fullmatch(name) for name in names)


def train_booster(call: Call) -> Value:
    model = Value("object", name="Booster", taints=of_kind(taints_in(*call.arguments[:1]), "tuning"))
    if watched := call.given(3):
        call.keywords["evals"] = watched
    _fit(model, call, call.argument(1, "dtrain", "train_set") or Value(), None)
    return model


def _learned_by(model: Value) -> Taints:
    fit, taints = model.fit, set(model.taints)
    if fit is None:
        return model.taints
    for step in (model, *model.steps):
        if words.SELECTOR.fullmatch(step.name):
            taints.add(Taint("selection", step.name, fit.rows, fit.location, True))
        elif words.SUPERVISED_TRANSFORM.fullmatch(step.name) and fit.outcome:
            taints.add(Taint("preprocessing", step.name, fit.rows, fit.location, True))
        elif words.LABEL_FREE_TRANSFORM.fullmatch(step.name):
            is_mixing = fit.has_every_column and words.MIXES_COLUMNS.fullmatch(step.name)
            relates = frozenset({EVERY_COLUMN} if is_mixing else ())
            taints.add(Taint("preprocessing", step.name, fit.rows, fit.location, relates=relates))
        elif not _is_known_to_learn_nothing(step, is_inside=step is not model):
            taints.add(Taint("unseen", step.name or "An object", fit.rows, fit.location))
    return frozenset(taints)


def _is_known_to_learn_nothing(step: Value, *, is_inside: bool) -> bool:
    """Return whether the step's transform carries nothing of its training rows that has not been accounted for."""
    if step.is_foreign:
        return False
    # A model inside a selector or an imputer is covered by its holder. A class of the script's own has been followed.
    return is_inside or not step.name or "transform" in step.members or bool(words.STATELESS.fullmatch(step.name))


def _resample(model: Value, call: Call, features: Value, outcome: Value | None) -> Value:
    table = call.state.as_table(features)
    names = [step.name for step in (model, *model.steps) if words.RESAMPLER.fullmatch(step.name)]
    # Of several samplers, one that makes rows up matters more than one that thins them.
    names.sort(key=lambda name: name == words.RANDOM_THINNING)
    copies = [Taint("resampling", name, table.rows, call.location, True) for name in names[:1]]
    copies = copies or [Taint("unseen", model.name or "A sampler", table.rows, call.location)]
    return Value(items=[table.with_taints(copies), combine(outcome or Value())])


def predict(model: Value, features: Value, state: AnalysisState) -> Value:
    table = state.as_table(features)
    if model.fit is None:
        return Value("data", rows=table.rows)
    trial = Trial(table.rows, table.all_taints(without=model.fit.outcome) | model.taints, model.fit)
    return Value("data", rows=table.rows, trials=frozenset({trial}))


def cross_validate(call: Call) -> Value:
    """The estimator is cloned for each fold, so only its settings come along, not what it was fitted on."""
    model = call.argument(0, "estimator") or Value()
    fit = _training(model, call, call.argument(1, "X") or Value(), call.given(2, "y"))
    seeds = of_kind(taints_in(call.argument(None, "cv") or Value()), "tuning")
    trial = Trial(fit.rows, fit.taints | model.taints | seeds, fit, is_cross_validated=True)
    trial = trial._replace(is_nested=_has_step(model, words.SEARCH))
    predictions = Value("data", rows=fit.rows, trials=frozenset({trial}))
    if call.name == "cross_val_predict":
        return predictions
    metric = " ".join(sorted(texts_in(call.argument(None, "scoring") or Value())))
    return call.state.score(predictions, call.location, metric, candidates=2 if call.name == "validation_curve" else 1)


def attribute(model: Value, name: str, state: AnalysisState) -> Value:
    fit = model.fit
    if fit is None:
        if name in ("named_steps", "steps", "fit"):
            return model
        return Value(taints=model.taints)
    chosen = frozenset({fit.choice} if fit.choice else ())
    if name == "cv_results_" or (name in ("scores_", "grid_scores_") and model.name.endswith("CV")):
        if fit.choice:
            winning = fit.choice._replace(kind="score")
        else:
            winning = _search_score(fit, state)
        return Value(taints=frozenset({winning, _search_score(fit, state)}))
    if name in words.IMPORTANCES or (name == "get_feature_names_out" and _has_step(model, words.SELECTOR)):
        if model.name == "VarianceThreshold":
            return Value("summary", taints=_learned_by(model))
        if words.SELECTOR.fullmatch(model.name):
            what = model.name
        else:
            what = f"the fit of {model.name or 'a model'}"
        return Value("summary", taints=frozenset({Taint("selection", what, fit.rows, fit.location, True)}))
    if name in words.FITTED_STATISTICS:
        return Value("summary", taints=_learned_by(model))
    if name in words.SELF_TUNED_SETTINGS:
        return Value(taints=frozenset({Taint("tuning", model.name, fit.rows, fit.location, True)}))
    if name in words.CHOSEN_SETTINGS:
        return Value(taints=chosen)
    if name in words.BEST_SCORES and fit.choice:
        return Value(taints=chosen | {fit.choice._replace(kind="score")})
    if name == "best_estimator_":
        winner = model.steps[0] if model.steps else Value("object")
        return winner.copy_with(fit=fit, taints=model.taints | chosen)
    if name in ("named_steps", "steps", "fit", "estimator_", "get_booster", "booster_"):
        return model
    if model.is_foreign:
        return Value("summary", taints=_learned_by(model))
    return Value(taints=model.taints if name == "get_params" else frozenset())
