from dataclasses import replace

from auditor.checks.draws_chart import draws_chart
from auditor.evidence import mistakes
from auditor.evidence.flaws import as_saved
from auditor.evidence.lab import Lab
from auditor.evidence.mistakes import Mistake
from auditor.evidence.plausibility import Plausibility, plausibility, protocol_draws, resolution
from auditor.evidence.replay import replay, seed_draws
from auditor.evidence.resemblance import resembles_refit
from auditor.evidence.row_counts import unexpected_rows
from auditor.evidence.variant import Variant
from auditor.inputs.case import Case
from auditor.inputs.design import Holdout
from auditor.policy import Policy
from auditor.record import Finding, Histogram, Point
from auditor.stats.draws import Draws
from auditor.wording import listed, number, rounded

_RESTATE = "Find how the claimed figure was computed, and correct it wherever it was quoted."
_ASK = "Ask the author for the exact rows, folds and seed behind the claim, and audit it again with those."


def check(case: Case, lab: Lab, policy: Policy) -> Finding:
    """Does the claimed number come out?

    What it checks:
        With known test rows, it scores the model on them, and the claim must match to its own rounding.
        An overstated claim fails; an understated one warns, since these may be the wrong files. A model that
        was refitted on all rows is first refitted on the training rows. With unknown rows, it runs the claimed
        protocol many times on fresh splits. A claim more than 0.02 above their mean warns at 2.5 standard
        deviations and fails at 3.5. When the number does not come out, it tries the usual mistakes and
        names the one that gives it. A split with no seed is first sought in what the model remembers.
    Why it matters:
        A number that does not come out of the model and the data is not evidence of anything. The cause
        is usually a slip, such as scoring the training rows.
    How to fix it:
        Score the model on rows that it was not fitted on, and report that figure. If the claim is right, give
        the audit the test file or the split's seed.
    What it cannot see:
        With unknown rows, a claim within the protocol's own noise passes, even if it is the best of several tries.
    References:
        Kapoor and Narayanan (2023), Leakage and the reproducibility crisis in machine-learning-based science.
    """
    return _on_unknown_rows(case, lab, policy) if case.split is None else _on_test_rows(case, lab, policy)


def _on_test_rows(case: Case, lab: Lab, policy: Policy) -> Finding:
    claim, again = case.claim, replay(lab)
    score = claim.spell(again.score, extra=1)
    figures = {"reproduced": again.score, "gap": claim.excess_over(again.score)}
    is_refit = again.source == "refit"
    stated = f"{'Refitted on the training rows, the' if is_refit else 'The'} model scores {score} on the test rows"
    if again.gives_claim:
        aside = " The saved model was refitted on all rows afterwards, which is good practice." if is_refit else ""
        return Finding(status="pass", summary=f"{stated}, as claimed.{aside}", figures=figures, basis="measured")

    is_out_of_fold = isinstance(case.design, Holdout) and case.design.is_out_of_fold
    if is_out_of_fold and abs(figures["gap"]) <= policy.scaled(
        policy.material_gap, again.score, relative=case.metric.is_relative
    ):
        summary = f"Pooled, the predictions score {score}. A mean over folds can differ from that as the claim does."
        return Finding(status="pass", summary=summary, figures=figures, basis="measured")
    mistake = mistakes.on_test_rows(lab, again.run)
    working = [f"A claim of {claim.text} stands for any score within {rounded(claim.tolerance)} of it."]
    is_overstated = claim.excess_over(again.score) > 0
    is_shown = is_overstated
    if is_refit:
        working.append("The saved model had been fitted on the test rows too, so it could not be scored on them.")
        draws = seed_draws(lab)
        if draws.sd > 0:
            working.append(f"With other seeds the refit scores {number(draws.mean)}, give or take {number(draws.sd)}.")
            if abs(draws.z(claim.value)) <= policy.warn_sd:
                summary = f"{stated}. The fit is random, and {claim.text} is within what other seeds give."
                return Finding(status="pass", summary=summary, figures=figures, basis="measured", working=working)
            is_shown = case.metric.sign * draws.z(claim.most_modest) > policy.fail_sd
        # A refit only approximates the author's, so a small gap with no explanation proves nothing.
        material = policy.scaled(policy.material_gap, again.score, relative=case.metric.is_relative)
        is_shown = is_overstated and (mistake is not None or (is_shown and figures["gap"] > material))
    elif mistake is None and (rows := unexpected_rows(case)) is not None:
        is_shown = False
        working.append(
            f"The model was fitted on {rows:,} rows, not {case.training_rows:,}, so the "
            "author may have split another table."
        )
    if is_shown and mistake is None and case.model.can_refit and not resembles_refit(lab, as_saved(lab)):
        return _unlike_its_refit(figures)
    summary = f"{stated}, not the claimed {claim.text}.{_named(mistake)}"
    if not is_overstated and mistake is None:
        summary += " The claim is the worse of the two, so these may not be the author's files."
    return Finding(
        status="fail" if is_shown else "warn",
        summary=summary,
        figures=figures,
        basis="measured",
        working=working,
        remedy=_RESTATE if is_shown or mistake else _ASK,
    )


def _on_unknown_rows(case: Case, lab: Lab, policy: Policy) -> Finding:
    claim, variant = case.claim, as_saved(lab)
    found = plausibility(lab, variant)
    figures = {"reproduced": found.expected, "gap": claim.excess_over(found.expected)}
    if found.judgement == "plausible":
        return _as_training_score(case, lab, policy, variant, figures) or Finding(
            status="pass", summary=_why_plausible(case, found), figures=figures, basis="measured"
        )
    assert found.draws is not None and found.z is not None
    ties = case.structure.ties
    if ties - variant.ignores and plausibility(lab, replace(variant, ignores=ties)).judgement == "plausible":
        summary = f"The claim comes out only if rows are shuffled without regard to {listed(case.structure.columns)}."
        return Finding(status="warn", summary=summary, figures=figures, basis="measured")
    draws, mistake = found.draws, mistakes.on_unknown_rows(lab, variant)
    if mistake is None and not resembles_refit(lab, variant):
        return _unlike_its_refit(figures)
    is_shown = found.judgement == "implausible" or mistake is not None
    best = max(draws.values, key=lambda value: case.metric.sign * value)
    distance = (
        f"The claim is {claim.excess_over(draws.mean) / draws.sd:.1f} standard deviations better than their mean."
        if draws.sd > 1e-9
        else "This protocol gives the same score every time."
    )
    return Finding(
        status="fail" if is_shown else "warn",
        summary=(
            f"The claimed {claim.text} {'does not come out' if is_shown else 'would take unusual luck'}: "
            f"re-runs of its protocol give {number(draws.mean)}, and {number(best)} at best.{_named(mistake)}"
        ),
        figures=figures | {"protocol_mean": draws.mean, "protocol_sd": draws.sd, "z": found.z},
        basis="measured",
        working=[
            f"The recipe was refitted under the claimed protocol ({case.design.describe()}). "
            f"{len(draws.values)} re-runs gave a mean of {number(draws.mean)} and a standard deviation of "
            f"{number(draws.sd)}. {distance}"
        ],
        remedy=_RESTATE if is_shown else _ASK,
        chart=_chart(case, draws),
    )


def _why_plausible(case: Case, found: Plausibility) -> str:
    claim = case.claim
    if found.replayed_by is not None:
        return f"The claim comes out with {found.replayed_by.describe(case.structure)}, though most folds give less."
    if found.draws is not None:
        return (
            f"The claim is a lucky but plausible draw: its protocol gives {number(found.draws.mean)}, "
            f"give or take {number(found.draws.sd)}."
        )
    relation = "is more modest" if claim.excess_over(found.expected) < -0.02 * claim.scale else "agrees with that"
    return f"Cross-validating the model as it was saved gives {number(found.expected)}. The claim {relation}."


def _as_training_score(
    case: Case, lab: Lab, policy: Policy, variant: Variant, figures: dict[str, float]
) -> Finding | None:
    """A simple model's training score is close to its honest one, and gives itself away only by its digits."""
    claim, mistake = case.claim, mistakes.training_score(lab)
    if not claim.matches(mistake.score) or figures["gap"] <= claim.tolerance:
        return None
    draws, reach = protocol_draws(lab, variant), resolution(case) / 2
    chance = draws.chance_between(claim.value - reach, claim.value + reach)
    if chance > policy.unusual_chance:
        return None
    return Finding(
        status="warn",
        summary=f"The claim equals {mistake.description}. Cross-validation gives {number(figures['reproduced'])}.",
        figures=figures | {"chance": chance},
        basis="measured",
        working=[
            "An honest run of the claimed protocol would land on this figure "
            f"{max(chance, 0.001):.1%} of the time or less."
        ],
        remedy=_ASK,
        chart=_chart(case, draws),
    )


def _named(mistake: Mistake | None) -> str:
    return "" if mistake is None else f" The claim equals {mistake.description}."


def _chart(case: Case, draws: Draws) -> Histogram:
    claim = Point("Claimed", case.claim.value, tone="claim", text=case.claim.text)
    return draws_chart(draws, claim, case.metric.label, "Scores from re-running the claimed protocol on fresh splits.")


def _unlike_its_refit(figures: dict[str, float]) -> Finding:
    return Finding(
        status="warn",
        summary="The claim does not come out, but a refit on this table does not behave like the saved model either, "
        "so the gap may not be the author's.",
        figures=figures,
        basis="measured",
        remedy="Give the table exactly as the model was trained on it, with any scaling or recoding inside the model.",
    )
