from dataclasses import replace

from msgspec import structs

from auditor.checks.leakage.flaw import Flaw, not_ruled_out, worst
from auditor.detection import Clear, NotAssessed
from auditor.estimators.introspection import pipeline_steps
from auditor.evaluation.repairs import explains_claim, honest_experiment, measure_inflation
from auditor.inputs.case import Case
from auditor.leakage.inflation import Inflation
from auditor.leakage.selection import SELECTION
from auditor.policy import Policy
from auditor.reconstruction.as_saved import as_saved
from auditor.reconstruction.outside_selection import (
    Choice,
    chosen_on_scored_rows,
    outside_choice,
    saw_scored_rows,
    unused_columns,
)
from auditor.reconstruction.plausibility import plausibility, protocol_draws
from auditor.reconstruction.predictors import predictors
from auditor.reconstruction.provenance import fitted_outside_the_folds, origin, transformer_steps
from auditor.reconstruction.replay import replay
from auditor.record import Finding
from auditor.refit.cache import RefitCache
from auditor.wording import counted, listed

_SNIPPET = """\
model = make_pipeline(SelectKBest(k={count}), classifier)
scores = cross_val_score(model, X_with_every_column, y, cv=folds)"""
_FLAW = Flaw(SELECTION)
# With the mark on the columns already shown, this much doubt that the claim was nested is enough.
_UNLIKELY_SD = 1.65


def check(case: Case, refits: RefitCache, policy: Policy) -> Finding:
    """Were the model's columns chosen with the scored rows in view?

    What it checks:
        For a selector inside the model, it works out which rows the selector was fitted on. For a model that
        uses only some of the table's columns, it replays the usual rankings (univariate scores, lasso, RFE, forward
        selection, importances of a forest or of the model's own trees) and asks whether those columns follow one on
        all rows more closely than a choice made in advance, or on the training rows, would. For any other method, it
        tests whether the columns that were left out lack the lucky matches that chance gives. Strong predictors rank
        high on any rows, and are no evidence. The inflation is measured by choosing the columns again inside each
        fold.
    Why it matters:
        Among many columns, some match the outcome by luck. Choosing them on all rows builds that luck into
        every test set, so that even pure noise can score well.
    How to fix it:
        Put the selector in the pipeline, so that it is fitted on each fold's training rows alone.
    What it cannot see:
        It needs the table with every candidate column. Columns that were dropped before the file was saved
        leave no trace, and a choice among a few strong columns looks the same as expert knowledge.
    References:
        Ambroise and McLachlan (2002), Selection bias in gene extraction on the basis of microarray
        gene-expression data.
    """
    finding = _FLAW.with_script(refits, lambda: _from_model(case, refits, policy))
    if finding.status not in ("warn", "fail") or not case.can_refit:
        return finding
    kept = getattr(pipeline_steps(case.model.estimator)[-1], "n_features_in_", len(case.columns.taken))
    return structs.replace(finding, snippet=_SNIPPET.format(count=kept))


def _from_model(case: Case, refits: RefitCache, policy: Policy) -> Finding:
    inside = _inside_the_model(case, refits)
    if inside is not None and not unused_columns(refits):
        return inside
    return worst(filter(None, [_before_the_model(case, refits, policy), inside]))


def _before_the_model(case: Case, refits: RefitCache, policy: Policy) -> Finding:
    detection, choice, candidates = chosen_on_scored_rows(refits), outside_choice(refits), len(case.columns.candidates)
    if isinstance(detection, NotAssessed):
        return not_ruled_out(detection.reason, "measured")
    assert choice is not None
    uses = f"The model uses {candidates - len(unused_columns(refits)):,} of {candidates:,} columns"
    if isinstance(detection, Clear):
        summary = f"{uses}: exactly the top ones by {choice.reselection.ranking.name} on the training rows alone."
        return Finding(status="pass", summary=summary, basis="measured")
    repaired = replace(honest_experiment(refits), reselection=choice.reselection)
    inflation = measure_inflation(refits, SELECTION, repaired)
    if inflation is not None and _claim_is_the_honest_one(case, refits, inflation):
        summary = (
            f"{uses}, chosen on all rows for the final fit. "
            "The claim is what choosing them without the scored rows gives."
        )
        return Finding(status="pass", summary=summary, figures=inflation.figures(), basis="measured")
    if not saw_scored_rows(refits) and (inflation is None or not inflation.is_material):
        return not_ruled_out(f"{uses}. They rank high on all rows, as real predictors would.", "measured", inflation)
    is_rare = choice.p_unseen <= policy.rare_chance and inflation is not None
    is_shown = is_rare and (case.split is not None or (plausibility(refits, repaired).z or 0) > _UNLIKELY_SD)
    if choice.is_exact:
        share = "exactly the top ones"
    else:
        share = f"{choice.overlap} of them among the top {choice.count}"
    summary = f"{uses}: {share} by {choice.reselection.ranking.name} on all rows, the scored ones included."
    if choice.by_leftovers:
        summary = f"{uses}, and the rest lack the lucky matches that chance gives: the scored rows helped to choose."
    return _FLAW.finding(refits, "fail" if is_shown else "warn", summary, inflation, _evidence(choice))


def _claim_is_the_honest_one(case: Case, refits: RefitCache, inflation: Inflation) -> bool:
    """An author may nest the choice to score it, then choose on all rows for the model to keep."""
    if case.split is not None:
        return replay(refits).columns_chosen_again
    claim = case.claim
    if claim.excess_over((inflation.flawed + inflation.repaired) / 2) > 0 or inflation.amount <= 0:
        return False
    best_case = claim.value + case.metric.sign * claim.tolerance
    return case.metric.sign * protocol_draws(refits, as_saved(refits)).z(best_case) < -refits.policy.warn_sd


def _evidence(choice: Choice) -> list[str]:
    lines = [f"The columns are {listed(choice.reselection.chosen)}."]
    if choice.training_overlap is not None:
        lines.append(
            f"On the training rows alone, only {choice.training_overlap} of the {choice.count} rank in the top."
        )
    lines.append(
        "A choice made without the scored rows, even by someone who knew the true predictors, would leave such a "
        f"mark in about {choice.p_unseen:.1%} of samples or fewer."
    )
    if not choice.is_exact:
        lines.append(f"The author's exact method is unknown, so the audit chose by {choice.reselection.ranking.name}.")
    return lines


def _inside_the_model(case: Case, refits: RefitCache) -> Finding | None:
    if not (selectors := predictors(refits).selectors):
        return None
    name = selectors[0]
    evidence = [f"Refitting {name} on all {counted(case.rows, 'row')} gives exactly the selector that was saved."]
    if case.split is not None:
        is_leak = any(step.selects for step in replay(refits).leaked_steps)
    else:
        is_leak = any(step.selects for step in fitted_outside_the_folds(refits, as_saved(refits).prefit_steps))
    if is_leak:
        summary = f"{name} was fitted on all rows, the scored ones included, before the classifier was scored."
        return _FLAW.finding(refits, "fail", summary, measure_inflation(refits, SELECTION), evidence)
    if case.split is None and plausibility(refits, as_saved(refits)).judgement != "plausible":
        if status := explains_claim(refits, SELECTION):
            summary = f"The claim comes out only if {name} is fitted on all rows before they are split."
            return _FLAW.finding(refits, status, summary, measure_inflation(refits, SELECTION), evidence)
        summary = f"{name} is inside the model, and fitting it on all rows would not explain the claim."
        return Finding(status="note", summary=summary, basis="measured")
    if case.split is None:
        summary = f"{name} is inside the model, and the claim is within reach when it is refitted in every fold."
        return Finding(status="pass", summary=summary, basis="measured")
    if replay(refits).source == "refit" or all(
        origin(refits, step.position) == "training" for step in transformer_steps(case) if step.selects
    ):
        return Finding(status="pass", summary=f"{name} was fitted on the training rows alone.", basis="measured")
    summary = f"{name} does not show which rows it was fitted on, so a leak is not ruled out."
    return not_ruled_out(summary, "measured")
