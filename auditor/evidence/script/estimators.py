"""Estimators, transformers, resamplers and searches: what fitting them learns, and where it goes."""

import re

from auditor.evidence.script import vocabulary as words
from auditor.evidence.script.facts import UNSTATED, Construction
from auditor.evidence.script.journal import Call, Evaluation, Journal
from auditor.evidence.script.rows import Cut, Rows, narrowed, overlap, united
from auditor.evidence.script.splitting import chosen_seed
from auditor.evidence.script.values import (
    EARLY_STOP,
    EVERY_COLUMN,
    UNNAMED,
    WHOLE_TABLE,
    Fit,
    Lesson,
    Lessons,
    Trial,
    Value,
    blend,
    is_whole_table,
    leaves,
    lessons_in,
    of_kind,
    texts_in,
)

_MOST_STEPS = 100


def construct(call: Call, *, is_foreign: bool = False) -> Value:
    _note_construction(call)
    if words.SPLITTER.fullmatch(call.name):
        return _folds(call, Value("object", name=call.name))
    given = tuple(leaf for leaf in leaves(call.arguments) if leaf.kind == "object")
    steps = tuple(dict.fromkeys(step for each in given for step in (each, *each.steps)))[:_MOST_STEPS]
    lessons = of_kind(lessons_in(*call.arguments), "tuning", "selection")
    learns_nothing = any(call.setting(name) in values for name, values in words.IDLE_SETTINGS.items())
    model = Value(
        "object", name="" if learns_nothing else call.name, steps=steps, lessons=lessons, is_foreign=is_foreign
    )
    if is_foreign and (table := blend(*call.arguments)).rows:
        model.lessons |= {Lesson("unseen", call.name, table.rows, call.location)}
    model.members = {name: value for name, value in call.keywords.items() if words.EARLY_STOPPING.fullmatch(name)}
    if call.name in words.FORMULA_MODELS and len(call.positional) > 1:
        _fit(model, call, call.positional[1], call.positional[0])
    elif call.setting("prefit") is True or call.name.endswith("Explainer"):
        model.fit = next((step.fit for step in steps if step.fit), None)
    elif call.name == "FrozenEstimator":
        model.lessons = lessons.union(*map(_learned_by, given))
    elif call.name in ("Pipeline", "make_pipeline") and given and (last := given[-1].fit):
        model.fit = last._replace(lessons=last.lessons.union(*map(_learned_by, given[:-1])))
    return model


def _note_construction(call: Call) -> None:
    def stated(value: Value) -> object:
        return value.constant if value.is_known else UNSTATED

    keywords = tuple((name, stated(value)) for name, value in call.keywords.items())
    call.journal.constructions[Construction(call.name, tuple(map(stated, call.positional)), keywords)] = None
    call.journal.changes_settings |= bool(words.SEARCH.fullmatch(call.name))


def _folds(call: Call, splitter: Value) -> Value:
    """Return the splitter, ready to give one typical pair of training and test positions."""
    test = Cut(call.journal.tick(), True, is_random=True)
    call.journal.folds.add(test)
    positions = call.journal.new_source()
    pair = [positions.but(rows=narrowed(positions.rows, [cut])) for cut in (test.other_side(), test)]
    return splitter.but(element=Value(items=pair), is_folds=True, lessons=splitter.lessons | chosen_seed(call))


def call_method(model: Value, call: Call) -> Value:
    name, features = call.name, call.argument(0, "X", "x", "data", "raw_documents")
    if name == "split":
        return model.but(kind="plain") if model.is_folds else _folds(call, Value())
    if name in ("set_params", "set_output", "add"):
        model.lessons |= of_kind(lessons_in(*call.arguments), "tuning")
        call.journal.changes_settings |= name == "set_params"
        return model
    if features is None or name in words.IMPORTANCES:
        return attribute(model, name, call.journal)
    outcome = call.given(1, "y", "Y", "labels")
    if name in words.RESAMPLINGS:
        return _resample(model, call, features, outcome)
    if name in words.FITS or name in ("fit_transform", "fit_predict"):
        _fit(model, call, features, outcome)
        if name in words.FITS:
            return model
    if name in ("transform", "fit_transform", "fit_predict") or words.LABEL_FREE_TRANSFORM.fullmatch(model.name):
        table = call.journal.as_table(features)
        return table if name == "inverse_transform" else table.taught(_learned_by(model))
    if name in words.PREDICTIONS:
        return predict(model, features, call.journal)
    if name in ("score", "evaluate"):
        return call.journal.score(predict(model, features, call.journal), call.location)
    if name == "shap_values":
        return attribute(model, "feature_importances_", call.journal)
    given = blend(*call.arguments)
    if model.is_foreign and given.rows:
        return given.taught([Lesson("unseen", f"{model.name}.{name}", given.rows, call.location)])
    return given


def _has_step(model: Value, pattern: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(step.name) for step in (model, *model.steps))


def _training(model: Value, call: Call, features: Value, outcome: Value | None) -> Fit:
    table = call.journal.as_table(features)
    origins = blend(outcome).origins if outcome else frozenset()
    lessons, classes = table.all_lessons(without=origins), frozenset(step.name for step in (model, *model.steps))
    # An outcome that comes out of an imputer went into it, and helped to fill the other columns.
    mixed = {each for each in lessons & lessons_in(outcome or Value()) if EVERY_COLUMN in each.relates}
    lessons |= {each._replace(uses_outcome=True) for each in mixed}
    is_named = not any(name.startswith((UNNAMED, WHOLE_TABLE)) for name in table.origins)
    return Fit(
        table.rows,
        lessons,
        origins,
        call.location,
        order=call.journal.tick(),
        classes=classes,
        columns=table.origins.union(table.columns) if is_named else frozenset(),
        has_every_column=is_whole_table(table) and not table.lacks_columns,
    )


def _fit(model: Value, call: Call, features: Value, outcome: Value | None) -> None:
    journal = call.journal
    fit = _training(model, call, features, outcome)
    watched = call.given(None, "validation_data", "eval_set", "evals", "valid_sets")
    watched_rows = _watched_rows(watched, fit.rows) if watched else frozenset()
    if words.SEARCH.fullmatch(model.name):
        fit = fit._replace(choice=search_choice(model, fit, journal))
    elif watched_rows and _stops_early(model, call):
        fit = fit._replace(choice=Lesson("tuning", EARLY_STOP, watched_rows, call.location, True))
    for step in (model, *model.steps):
        # A search fits copies, and leaves the estimator that it was given as it was.
        if step is model or not words.SEARCH.fullmatch(model.name):
            step.fit = fit
    if watched and watched_rows:
        seen = Trial(watched_rows, frozenset(), fit._replace(choice=None))
        epochs = journal.score(Value(trials=frozenset({seen})), call.location, candidates=2)
        curves = {side + name: epochs if side else Value() for side in ("", "val_") for name in words.EPOCH_METRICS}
        model.members = model.members | {"history": Value(entries=curves)}


def _search_score(fit: Fit, journal: Journal) -> Lesson:
    score = journal.new_score(fit.rows, fit.location)
    trial = Trial(fit.rows, frozenset(), fit._replace(choice=None), is_cross_validated=True)
    journal.search_scores[score.order] = Evaluation(trial, fit.location, score.order)
    return score


def search_choice(search: Value, fit: Fit, journal: Journal) -> Lesson:
    order = _search_score(fit, journal).order
    what = "the study" if search.name == "create_study" else search.name
    return Lesson("tuning", what, fit.rows, fit.location, True, order=order, among=frozenset({order}))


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
    model = Value("object", name="Booster", lessons=of_kind(lessons_in(*call.arguments[:1]), "tuning"))
    if watched := call.given(3):
        call.keywords["evals"] = watched
    _fit(model, call, call.argument(1, "dtrain", "train_set") or Value(), None)
    return model


def _learned_by(model: Value) -> Lessons:
    fit, lessons = model.fit, set(model.lessons)
    if fit is None:
        return model.lessons
    for step in (model, *model.steps):
        if words.SELECTOR.fullmatch(step.name):
            lessons.add(Lesson("selection", step.name, fit.rows, fit.location, True))
        elif words.SUPERVISED_TRANSFORM.fullmatch(step.name) and fit.outcome:
            lessons.add(Lesson("preprocessing", step.name, fit.rows, fit.location, True))
        elif words.LABEL_FREE_TRANSFORM.fullmatch(step.name):
            is_mixing = fit.has_every_column and words.MIXES_COLUMNS.fullmatch(step.name)
            relates = frozenset({EVERY_COLUMN} if is_mixing else ())
            lessons.add(Lesson("preprocessing", step.name, fit.rows, fit.location, relates=relates))
        elif not _is_known_to_learn_nothing(step, is_inside=step is not model):
            lessons.add(Lesson("unseen", step.name or "An object", fit.rows, fit.location))
    return frozenset(lessons)


def _is_known_to_learn_nothing(step: Value, *, is_inside: bool) -> bool:
    """Say whether the step's transform carries nothing of its training rows that has not been accounted for."""
    if step.is_foreign:
        return False
    # A model inside a selector or an imputer is covered by its holder. A class of the script's own has been followed.
    return is_inside or not step.name or "transform" in step.members or bool(words.STATELESS.fullmatch(step.name))


def _resample(model: Value, call: Call, features: Value, outcome: Value | None) -> Value:
    table = call.journal.as_table(features)
    names = [step.name for step in (model, *model.steps) if words.RESAMPLER.fullmatch(step.name)]
    # Of several samplers, one that makes rows up matters more than one that thins them.
    names.sort(key=lambda name: name == words.RANDOM_THINNING)
    copies = [Lesson("resampling", name, table.rows, call.location, True) for name in names[:1]]
    copies = copies or [Lesson("unseen", model.name or "A sampler", table.rows, call.location)]
    return Value(items=[table.taught(copies), blend(outcome or Value())])


def predict(model: Value, features: Value, journal: Journal) -> Value:
    table = journal.as_table(features)
    if model.fit is None:
        return Value("data", rows=table.rows)
    trial = Trial(table.rows, table.all_lessons(without=model.fit.outcome) | model.lessons, model.fit)
    return Value("data", rows=table.rows, trials=frozenset({trial}))


def cross_validate(call: Call) -> Value:
    """The estimator is cloned for each fold, so only its settings come along, not what it was fitted on."""
    model = call.argument(0, "estimator") or Value()
    fit = _training(model, call, call.argument(1, "X") or Value(), call.given(2, "y"))
    seeds = of_kind(lessons_in(call.argument(None, "cv") or Value()), "tuning")
    trial = Trial(fit.rows, fit.lessons | model.lessons | seeds, fit, is_cross_validated=True)
    trial = trial._replace(is_nested=_has_step(model, words.SEARCH))
    predictions = Value("data", rows=fit.rows, trials=frozenset({trial}))
    if call.name == "cross_val_predict":
        return predictions
    metric = " ".join(sorted(texts_in(call.argument(None, "scoring") or Value())))
    return call.journal.score(
        predictions, call.location, metric, candidates=2 if call.name == "validation_curve" else 1
    )


def attribute(model: Value, name: str, journal: Journal) -> Value:
    fit = model.fit
    if fit is None:
        return model if name in ("named_steps", "steps", "fit") else Value(lessons=model.lessons)
    chosen = frozenset({fit.choice} if fit.choice else ())
    if name == "cv_results_" or (name in ("scores_", "grid_scores_") and model.name.endswith("CV")):
        winning = fit.choice._replace(kind="score") if fit.choice else _search_score(fit, journal)
        return Value(lessons=frozenset({winning, _search_score(fit, journal)}))
    if name in words.IMPORTANCES or (name == "get_feature_names_out" and _has_step(model, words.SELECTOR)):
        if model.name == "VarianceThreshold":
            return Value("summary", lessons=_learned_by(model))
        what = model.name if words.SELECTOR.fullmatch(model.name) else f"the fit of {model.name or 'a model'}"
        return Value("summary", lessons=frozenset({Lesson("selection", what, fit.rows, fit.location, True)}))
    if name in words.FITTED_STATISTICS:
        return Value("summary", lessons=_learned_by(model))
    if name in words.SELF_TUNED_SETTINGS:
        return Value(lessons=frozenset({Lesson("tuning", model.name, fit.rows, fit.location, True)}))
    if name in words.CHOSEN_SETTINGS:
        return Value(lessons=chosen)
    if name in words.BEST_SCORES and fit.choice:
        return Value(lessons=chosen | {fit.choice._replace(kind="score")})
    if name == "best_estimator_":
        winner = model.steps[0] if model.steps else Value("object")
        return winner.but(fit=fit, lessons=model.lessons | chosen)
    if name in ("named_steps", "steps", "fit", "estimator_", "get_booster", "booster_"):
        return model
    if model.is_foreign:
        return Value("summary", lessons=_learned_by(model))
    return Value(lessons=model.lessons if name == "get_params" else frozenset())
