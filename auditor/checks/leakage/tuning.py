from msgspec.structs import replace

from auditor.checks.leakage.flaw import Flaw, not_ruled_out
from auditor.detection import evidence_of
from auditor.estimators.searches import Tuner, tuners_of
from auditor.evaluation.repairs import explains_claim, measure_inflation
from auditor.inputs.case import Case
from auditor.inputs.design import Holdout
from auditor.leakage.tuning import TUNING, choice_on_test_rows
from auditor.reconstruction.as_saved import as_saved
from auditor.reconstruction.plausibility import plausibility, reproduces, resolution
from auditor.reconstruction.replay import replay
from auditor.record import Finding, Status
from auditor.refit.cache import RefitCache
from auditor.refit.folds import Folds
from auditor.wording import number

_FLAW = Flaw(TUNING)
_FOUR_DECIMALS = 1.01e-4  # a nested score hardly ever matches this closely by chance


def check(case: Case, refits: RefitCache) -> Finding:
    """Was the model scored on the folds or rows that chose its settings?

    What it checks:
        It compares the claim with the best inner score of every part that tuned itself: a search, RFECV,
        a *CV estimator, a tuned threshold or early stopping. A match to three decimals warns. It fails at four,
        when nesting cannot give the claim, when the script confirms it, or when the choice was made on the test rows.
        A match to two decimals warns only if the optimism matters. There is no finding if clean test rows, or nesting
        on the search's own folds, give the same number. The inflation is the un-nested score less the nested one, on
        the same folds.
    Why it matters:
        A search tries many settings and keeps the one that scored best, so that score includes the winner's
        luck. Nesting repeats the whole search inside each fold, and scores it on rows that it never saw.
    How to fix it:
        Cross-validate the search itself, or score its winner once on rows that the search never saw.
    What it cannot see:
        Tuning by hand, or a winner saved without its search, leaves no mark on the model. Only the script shows it.
    References:
        Varma and Simon (2006); Cawley and Talbot (2010), On over-fitting in model selection and subsequent
        selection bias in performance evaluation.
    """
    return _FLAW.with_script(refits, lambda: _from_model(case, refits, tuners_of(case.model.estimator)))


def _from_model(case: Case, refits: RefitCache, tuners: list[Tuner]) -> Finding:
    if choice := evidence_of(choice_on_test_rows(refits)):
        return _FLAW.finding(
            refits,
            "fail" if choice.is_shown else "warn",
            choice.summary,
            measure_inflation(refits, TUNING) if tuners else None,
        )
    if not tuners:
        summary = "The model holds no search. Tuning done outside it would leave no mark, so it is not ruled out."
        return not_ruled_out(summary)
    matching = [each for each in tuners if any(map(case.claim.matches, each.best_scores_for(case.metric)))]
    tuner = (matching or tuners)[0]
    if case.split is not None:
        return _with_test_rows(case, refits, tuner, is_match=bool(matching))
    if matching:
        return _when_matched(case, refits, tuner)
    return _when_unmatched(case, refits, tuner)


def _with_test_rows(case: Case, refits: RefitCache, tuner: Tuner, *, is_match: bool) -> Finding:
    again = replay(refits)
    if again.gives_claim:
        summary = f"The claim comes from the test rows, and {tuner.name} chose its {tuner.choice} on others."
        return Finding(status="pass", summary=summary, basis="measured")
    if is_match:
        return _matched(
            refits, tuner, "fail" if case.claim.is_sharp else "warn", f" The test rows give {number(again.score)}."
        )
    summary = (
        f"The claim is not {tuner.name}'s best inner score, but its source is unknown, so tuning is not ruled out."
    )
    return not_ruled_out(summary)


def _when_matched(case: Case, refits: RefitCache, tuner: Tuner) -> Finding:
    experiment = as_saved(refits)
    if tuner.folds and not isinstance(case.design, Holdout) and reproduces(refits, experiment, Folds(*tuner.folds)):
        summary = f"The claim equals {tuner.name}'s best inner score, but nesting it on the same folds gives that too."
        return Finding(status="note", summary=summary, basis="measured")
    inflation = measure_inflation(refits, TUNING)
    if (
        resolution(case) <= _FOUR_DECIMALS * case.claim.scale
        or plausibility(refits, experiment).judgement != "plausible"
    ):
        return _matched(refits, tuner, "fail")
    if case.claim.is_sharp or (inflation is not None and inflation.is_material):
        return _matched(refits, tuner, "warn", " A nested score could agree by chance.")
    summary = f"The claim agrees with {tuner.name}'s best inner score to two decimals, as a nested score often does."
    return _FLAW.finding(refits, "note", summary, inflation)


def _when_unmatched(case: Case, refits: RefitCache, tuner: Tuner) -> Finding:
    experiment = as_saved(refits)
    if plausibility(refits, experiment).judgement == "plausible":
        summary = f"The claim is not {tuner.name}'s best inner score, and is within reach when the search is nested."
        return Finding(status="pass", summary=summary, basis="measured")
    if explains_claim(refits, TUNING, experiment):
        summary = "The claim is too good for a nested search, and about what an un-nested one gives."
        return _FLAW.finding(refits, "warn", summary, measure_inflation(refits, TUNING))
    summary = f"The claim is not {tuner.name}'s best inner score, and tuning alone would not explain it."
    return Finding(status="note", summary=summary, basis="measured")


def _matched(refits: RefitCache, tuner: Tuner, status: Status, aside: str = "") -> Finding:
    claim = refits.case.claim
    best = next(filter(claim.matches, tuner.best_scores_for(claim.metric)))
    summary = (
        f"The claim equals {tuner.name}'s {tuner.attribute}: the best of {tuner.candidates:,} {tuner.choice}, "
        f"scored on the same rows that chose it.{aside}"
    )
    stored = f"The model stores {best:.5f} as its {tuner.attribute}, and the claim is {claim.text}."
    finding = _FLAW.finding(refits, status, summary, measure_inflation(refits, TUNING), [stored])
    return replace(finding, figures=finding.figures | {"candidates": tuner.candidates, "best_score": best})
