"""Which of a run's scores is the claimed one, or the one that the file presents as its result."""

import contextlib
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from auditor.errors import InputError
from auditor.inputs.claim import Claim, metric_name, parse_claim
from auditor.inputs.scorers import metrics_by_task
from auditor.inputs.script import Script
from auditor.lineage.watched.observation import Observation
from auditor.lineage.watched.readings import Reading, metrics_of, read, readings
from auditor.lineage.watched.scores import Score, folds_of_means
from auditor.wording import number

_NUMBER = re.compile(r"(?<![\w.])-?\d+\.\d+(?:e[-+]?\d+)?")
_MAX_SCORES_READ = 400  # of a loop that gives thousands, only the latest can be the result
_LINES_AFTER, _TELLING_DIGITS = 300, 2
_CONCLUSION = re.compile(r"\b(best|final|highest|winner|selected|chosen)\b", re.IGNORECASE)  # it may repeat a score


@dataclass(frozen=True, eq=False)
class Shown:
    """A score as the run printed it, and as the notebook's stored output has it."""

    reading: Reading
    line: int  # among all that were printed
    fresh: Claim
    stored: Claim | None
    is_conclusion: bool  # its line calls it the best, or the final one

    @property
    def is_stale(self) -> bool:
        return self.stored is not None and not self.reading.gives(self.stored)


@dataclass(frozen=True)
class _Line:
    cell: int | None
    evaluations_before: int
    text: str


def printed_scores(scores: list[Score], seen: Observation, script: Script, positive: Any) -> list[Shown]:
    """Return the scores whose value the script went on to print, in the order of printing."""
    lines, shown = _lines(seen), list[Shown]()
    stored = _stored_lines(lines, script)
    for score in scores[-_MAX_SCORES_READ:]:
        later = [at for at, line in enumerate(lines) if line.evaluations_before > score.numbers[-1]]
        conclusions = [at for at in later[::-1] if _CONCLUSION.search(lines[at].text)]
        for reading in filter(None, (read(score, name, positive) for name in metrics_of(score))):
            first = _first_shown(reading, later[:_LINES_AFTER], lines, stored)
            again = _first_shown(reading, conclusions[:_LINES_AFTER], lines, stored)
            shown += filter(None, [first, again if first and again and again.line > first.line else None])
    return sorted(shown, key=lambda each: (each.line, len(each.reading.score.numbers)))


def _first_shown(reading: Reading, among: list[int], lines: list[_Line], stored: dict[int, str]) -> Shown | None:
    for at in among:
        for place, digits in enumerate(_numbers(lines[at].text)):
            if (found := _as_printed(reading, digits)) is not None:
                old = _claim(reading, _numbers(stored[at])[place] + found[1]) if at in stored else None
                return Shown(reading, at, found[0], old, bool(_CONCLUSION.search(lines[at].text)))
    return None


def _lines(seen: Observation) -> list[_Line]:
    lines, text = [], ""
    for cell, evaluations, piece in seen.printed:
        *whole, text = (text + piece).split("\n")
        lines += [_Line(cell, evaluations, each) for each in whole if _NUMBER.search(each)]
    return lines


def _numbers(text: str) -> list[str]:
    return _NUMBER.findall(text)


def _stored_lines(lines: list[_Line], script: Script) -> dict[int, str]:
    """Return, for a line of the run, the line of its cell's stored output that has the same words."""

    def words(text: str) -> tuple[str, int]:
        return re.sub(r"np\.float\d+|[\W\d]", "", text), len(_numbers(text))

    waiting: dict[object, list[str]] = defaultdict(list)
    for cell in script.cells:
        for text in cell.output.split("\n"):
            waiting[cell.number, words(text)].append(text)
    return {at: alike.pop(0) for at, line in enumerate(lines) if (alike := waiting[line.cell, words(line.text)])}


def _as_printed(reading: Reading, digits: str) -> tuple[Claim, str] | None:
    """Return the claim that these digits make, with its unit, if they are the reading's value."""
    for unit, scale in (("", 1), ("%", 100)):
        rounding = 0.51 * 10.0 ** -len(digits.partition(".")[2]) + 1e-9
        is_near = any(abs(abs(float(digits)) - abs(value) * scale) <= rounding for value in reading.values)
        if is_near and (claim := _claim(reading, digits + unit)) is not None and reading.gives(claim):
            return claim, unit
    return None


def _claim(reading: Reading, text: str) -> Claim | None:
    with contextlib.suppress(InputError):
        text = text.lstrip("-") if reading.metric.is_error else text
        return parse_claim(f"{reading.metric.name}={text}", reading.outcome.task)
    return None


def presented_result(scores: list[Score], shown: list[Shown], positive: Any) -> tuple[Reading, Claim] | None:
    """Return the last held-out score that is printed, or failing that the last that is computed."""
    folds = folds_of_means(scores)
    # One fold is no result, unless the script singles it out.
    of_folds = {each.fresh.text for each in shown if each.reading.score in folds}
    if (
        len(of_folds) != 1
        or len(min(of_folds).strip("-0.")) < _TELLING_DIGITS
        or any(each.reading.score.is_cross_validated for each in shown)
    ):
        shown = [each for each in shown if each.is_conclusion or each.reading.score not in folds]
    if held_out := [each for each in shown if each.reading.score.is_held_out] or shown:
        last = held_out[-1].reading.score
        # A model's first figure is its headline, and a report of many others often follows.
        same = [each for each in held_out if _is_same_test(each.reading.score, last)]
        chosen = max(same, key=lambda each: (each.reading.reported is not None, -each.line))
        return chosen.reading, chosen.stored or chosen.fresh
    for score in sorted(scores, key=lambda each: each.is_held_out)[::-1]:
        for reading in filter(None, (read(score, name, positive) for name in metrics_of(score))):
            if (claim := _claim(reading, number(reading.value).replace(",", ""))) is not None:
                return reading, claim
    return None


def _is_same_test(first: Score, second: Score) -> bool:
    return first is second or (bool(first.fits) and first.fits == second.fits and first.row_set == second.row_set)


def claimed_score(scores: list[Score], shown: list[Shown], text: str, positive: Any) -> tuple[Reading, Claim] | None:
    """Return the score that gives the claim, or else the one that it most likely stands for."""
    name = metric_name(text)
    metrics_by_task(name)  # it refuses an unknown metric
    found = [
        (each, parse_claim(text, each.outcome.task)) for score in scores for each in readings(score, name, positive)
    ]
    printed = {each.reading.score for each in shown}
    once_gave_it = {
        each.reading.score
        for each in shown
        for _, claim in found[:1]
        if each.stored is not None and each.stored.metric == claim.metric and claim.matches(each.stored.value)
    }
    folds = folds_of_means(scores)

    def likelihood(pair: tuple[Reading, Claim]) -> tuple[object, ...]:
        (reading, claim), score = pair, pair[0].score
        is_own = reading.metric.name in map(metric_name_of, metrics_of(score))
        is_whole = score not in folds
        gap = 0 if reading.gives(claim) else abs(reading.value - claim.value)
        # A metric that the script never computed, or a single fold, can match a short claim by chance.
        is_match = reading.gives(claim) and ((is_own and is_whole) or claim.is_sharp)
        return (
            score in once_gave_it,
            is_match,
            score.is_held_out,
            is_own,
            is_whole,
            -gap,
            score in printed,
            score.numbers,
        )

    return max(found, key=likelihood, default=None)


def metric_name_of(name: str) -> str:
    with contextlib.suppress(InputError):
        return next(iter(metrics_by_task(name).values())).name
    return name
