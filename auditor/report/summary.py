"""What the terminal and page one both say, picked out of the record."""

from dataclasses import dataclass

from auditor.record import Finding, Location, ModelCurve, Record, Status, Subject, Table
from auditor.wording import digits_for, number, rounded

STATUS_WORDS: dict[Status, str] = {
    "fail": "Fail",
    "warn": "Warning",
    "note": "Note",
    "pass": "Pass",
    "skipped": "Not run",
}
VERDICT_MEANINGS = {
    "pass": "The claim stands",
    "inconclusive": "The evidence does not settle the claim",
    "fail": "The claim does not stand",
}


@dataclass(frozen=True)
class KeyFigure:
    title: str
    figure: str
    detail: str
    status: Status


def key_figures(record: Record) -> list[KeyFigure]:
    return [_budget(record), _interval(record), _rows(record.finding("test-size"))]


def _budget(record: Record) -> KeyFigure:
    finding = record.finding("event-budget")
    title, figures = "Predictors against budget", finding.figures
    if "budget" not in figures:
        return KeyFigure(title, "–", "Not checked", finding.status)
    figure = f"{figures['predictors']:,.0f} against {round(figures['budget'], 1):,g}"
    means = "training rows" if record.subject.task == "regression" else "events (training rows of the rarest class)"
    detail = f"The budget is what the {figures['events']:,.0f} {means} can pay for."
    return KeyFigure(title, figure, detail, finding.status)


def _interval(record: Record) -> KeyFigure:
    title, honest, status = f"{record.policy['level']:.0%} interval", record.estimate, record.finding("interval").status
    if honest is None:
        return KeyFigure(title, "–", "Not checked", status)
    digits = digits_for(honest.low, honest.high)
    detail = f"The claimed {record.claim.text} lies {'outside' if status == 'warn' else 'within'} this range."
    if status != "warn" and not honest.low <= record.claim.value <= honest.high:
        detail = f"The range of true scores that {honest.rows:,} rows support."
    return KeyFigure(title, f"{number(honest.low, digits)} to {number(honest.high, digits)}", detail, status)


def _rows(finding: Finding) -> KeyFigure:
    title, figures = "Rows held against needed", finding.figures
    if "required_rows" not in figures:
        return KeyFigure(
            title, "–", "Not checked" if finding.status == "skipped" else "No size is enough", finding.status
        )
    detail = f"Scored rows, and the rows it takes to state the score within ±{rounded(figures['margin'])}."
    return KeyFigure(title, f"{figures['rows']:,.0f} against {figures['required_rows']:,.0f}", detail, finding.status)


def located(place: Location) -> str:
    return place.file + (f", cell {place.cell}" if place.cell else "") + (f", line {place.line}" if place.line else "")


def predicting(subject: Subject) -> str:
    """Say what the model predicts, and above all which class counts as the event."""
    target = shorten(subject.target, 40)
    if subject.positive is not None:
        return f"Predicting {target} = {shorten(subject.positive, 30)} ({subject.positives:,} of {subject.rows:,} rows)"
    kind = f"{len(subject.classes):,} classes, " if subject.classes else ""
    return f"Predicting {target} ({kind}{subject.rows:,} rows)"


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def curve_table(curve: ModelCurve) -> Table:
    def line(rows: int, value: float, low: float, high: float, spread: str, fits: str) -> list[str]:
        return [f"{rows:,}", number(value), f"{number(low)} to {number(high)}", spread, fits]

    rows = [line(each.rows, each.mean, each.low, each.high, number(each.sd), str(each.fits)) for each in curve.points]
    rows += [
        line(each.rows, each.value, each.low, each.high, "", "guess" if each.is_guess else "forecast")
        for each in curve.forecast
    ]
    return Table(["Rows", "Mean", "Interval of the mean", "SD of folds", "Fits run"], rows)
