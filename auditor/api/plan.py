"""Sample-size arithmetic, with no model and no data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import sqrt
from typing import Any, Unpack

from auditor.api.keywords import PlanKeywords
from auditor.errors import InputError
from auditor.inputs.config.options import convert_options
from auditor.inputs.config.plan_options import PlanOptions
from auditor.policy import Policy
from auditor.stats.auc import newcombe_interval, newcombe_variance
from auditor.stats.proportion import standard_error, wald, wilson, z_for
from auditor.stats.sample_size import budget, power, riley, validation_size
from auditor.stats.sample_size.margins import rows_for_margin, wald_rows, wald_working

_USUAL_DISAGREEMENT = 0.1


@dataclass(frozen=True)
class Answer:
    summary: str
    working: str
    figures: dict[str, Any]


class Plan(Mapping[str, Any]):
    """The figures by name, as keys or attributes. `answers` holds each in words, with its working."""

    def __init__(self, answers: list[Answer]) -> None:
        self.answers = answers
        self._figures = {name: value for answer in answers for name, value in answer.figures.items()}

    def __getitem__(self, name: str) -> Any:
        return self._figures[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._figures:
            raise AttributeError(f"This plan has no figure '{name}'.")
        return self._figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        return "\n".join(f"{answer.summary}\n  {answer.working}" for answer in self.answers)


def plan(**options: Unpack[PlanKeywords]) -> Plan:
    """Return every answer that the keywords allow: those of `auditor plan`, such as `rows=400, prevalence=0.15`."""
    given = convert_options(options, PlanOptions)
    answers = [answer for topic in (_development, _precision, _validation, _comparison) for answer in topic(given)]
    if not answers:
        raise InputError(
            "These options answer nothing. Try --rows with --prevalence; --predictors with --auc and --prevalence, "
            "or with --r2; or --accuracy with --test-rows or --versus."
        )
    return Plan(answers)


def _development(given: PlanOptions) -> Iterator[Answer]:
    rows, prevalence, predictors, policy = given.rows, given.prevalence, given.predictors, Policy()
    if rows and prevalence:
        events = round(rows * min(prevalence, 1 - prevalence))
        usual, strict, working = budget.budgets(events, policy.events_per_predictor, policy.strict_events_per_predictor)
        summary = (
            f"{rows:,} rows hold {events:,} events, which support {round(usual, 1):,g} predictors by the rule of ten."
        )
        yield Answer(
            summary,
            f"Events are rows of the rarer class. {working}",
            {"events": events, "budget": usual, "strict_budget": strict},
        )
    if predictors and prevalence and (given.auc or given.cox_snell):
        r2 = given.cox_snell or riley.cox_snell_from_auc(given.auc or 0, prevalence)
        if r2 >= riley.max_cox_snell(prevalence):
            raise InputError(f"At this prevalence, --cox-snell is below {riley.max_cox_snell(prevalence):.3f}.")
        sizes = riley.development_rows(r2, predictors, prevalence, shrinkage=given.shrinkage)
        working = (
            f"At a Cox-Snell R² of {r2:.3f}, it is the largest of {sizes[0]:,} for shrinkage of {given.shrinkage:g}, "
            f"{sizes[1]:,} for optimism under 0.05, and {sizes[2]:,} for the overall risk within 0.05."
        )
        yield _riley(predictors, sizes, working)
    elif predictors and given.r2:
        criteria = list(riley.continuous_development_rows(given.r2, predictors, shrinkage=given.shrinkage))
        working = (
            f"It is the largest of {criteria[0]:,} for shrinkage of {given.shrinkage:g}, {criteria[1]:,} for optimism "
            f"under 0.05, and 234 + {predictors:,} for the residual spread within 10%."
        )
        if given.mean and given.sd:
            criteria.append(riley.rows_for_mean(given.r2, predictors, given.mean, given.sd))
            working += f" The mean outcome within 10% takes {criteria[-1]:,}."
        yield _riley(predictors, tuple(criteria), working)


def _riley(predictors: int, sizes: tuple[int, ...], working: str) -> Answer:
    summary = f"Developing a model with {predictors:,} predictors takes {max(sizes):,} rows by Riley's criteria."
    return Answer(summary, working, {"riley_rows": max(sizes), "riley_criteria": list(sizes)})


def _precision(given: PlanOptions) -> Iterator[Answer]:
    share, rows, margin, z = given.accuracy, given.test_rows, given.margin, z_for(given.level)
    if share is not None and rows:
        textbook, better = wald(share, rows, z=z), wilson(share, rows, z=z)
        yield Answer(
            f"A score of {share:g} on {rows:,} rows supports {better.low:.3f} to {better.high:.3f} (Wilson).",
            f"The textbook (Wald) interval is {share:g} ± {z:.2f} × {standard_error(share, rows):.4f}, or "
            f"{textbook.low:.3f} to {textbook.high:.3f}. Wilson's is more reliable on few rows.",
            {"wald": list(textbook), "wilson": list(better)},
        )
    if given.auc and given.prevalence:
        auc, prevalence = given.auc, given.prevalence
        if rows and rows * min(prevalence, 1 - prevalence) >= 1:
            low, high = newcombe_interval(auc, rows * prevalence, rows * (1 - prevalence), z=z)
            working = f"Newcombe's variance for {rows * prevalence:,.0f} events among {rows:,} rows, inverted."
            yield Answer(
                f"An AUC of {auc:g} on {rows:,} rows supports {low:.3f} to {high:.3f}.",
                working,
                {"auc_interval": [low, high]},
            )
        needed = validation_size.rows_for_auc(auc, prevalence, 2 * margin, z=z)
        yield Answer(
            f"Stating an AUC of {auc:g} within ±{margin:g} takes {needed:,} test rows.",
            f"That is the least size at which {z:.2f} × Newcombe's standard error is within the margin.",
            {"required_auc_rows": needed} | ({"required_test_rows": needed} if share is None else {}),
        )
    if share is not None:
        needed, by_wilson = (
            wald_rows(share, margin, z=z),
            rows_for_margin(lambda z: wilson(share, 1, z=z), 1, margin, z=z),
        )
        yield Answer(
            f"Stating a score of {share:g} within ±{margin:g} takes {needed:,} test rows.",
            f"{wald_working(share, margin, z=z)} By Wilson's interval, which is safer near 0 "
            f"or 1, it is {by_wilson or 10**9:,}.",
            {"required_test_rows": needed, "required_test_rows_wilson": by_wilson},
        )


def _validation(given: PlanOptions) -> Iterator[Answer]:
    if given.auc and given.prevalence:
        sizes = [
            validation_size.rows_for_event_ratio(given.prevalence, given.ratio_width),
            validation_size.rows_for_slope(
                validation_size.log_odds_from_auc(given.auc, given.prevalence), given.slope_width
            ),
            validation_size.rows_for_auc(given.auc, given.prevalence, 2 * given.margin),
        ]
        yield Answer(
            f"Validating its calibration as well takes {max(sizes):,} rows by Riley's criteria.",
            f"It is the largest of {sizes[0]:,} for observed ÷ expected events within ±{given.ratio_width / 2:g}, "
            f"{sizes[1]:,} for the calibration slope within ±{given.slope_width / 2:g}, and {sizes[2]:,} for the AUC.",
            {"riley_validation_rows": max(sizes), "riley_validation_criteria": sizes},
        )


def _comparison(given: PlanOptions) -> Iterator[Answer]:
    own, other = given.auc if given.accuracy is None else given.accuracy, given.versus
    if other is None:
        return
    if own is None or own == other or (given.accuracy is None and not given.prevalence):
        raise InputError("--versus needs a different score to compare with: --accuracy, or --auc with --prevalence.")
    settings, gap = {"level": given.level, "power": given.power}, abs(own - other)
    if given.accuracy is None and given.prevalence:
        many = 10**6
        sd = sqrt(
            many
            * sum(
                newcombe_variance(each, many * given.prevalence, many * (1 - given.prevalence)) for each in (own, other)
            )
        )
        rows = power.rows_for_difference(gap, sd, sd, **settings)
    else:
        rows = power.unpaired_rows(own, other, **settings)
    yield Answer(
        f"Telling {own:g} from {other:g} on separate test sets takes {rows:,} rows for each.",
        f"A two-sided z-test at the {1 - given.level:.0%} level then finds the gap of "
        f"{gap:.3g} with a chance of {given.power:.0%}.",
        {"rows_to_tell_apart": rows},
    )
    if given.accuracy is None:
        return
    most = min(own + other, 2 - own - other)
    if given.disagreement is None:
        disagreement = min(most, max(_USUAL_DISAGREEMENT, 2 * gap))
    else:
        disagreement = given.disagreement
    if not gap - 1e-9 <= disagreement <= most + 1e-9:
        raise InputError(f"For these two scores, --disagreement lies between {gap:.3g} and {most:.3g}.")
    rough, exact = power.paired_rows(gap, max(gap, disagreement), **settings)
    yield Answer(
        f"On shared rows it takes {exact:,}, if just one of the two is right on {disagreement:.0%} of them.",
        f"That is for McNemar's exact test; the normal approximation gives {rough:,}. "
        "Set the share with --disagreement.",
        {"paired_rows_to_tell_apart": exact, "paired_rows_approximate": rough, "disagreement": disagreement},
    )
