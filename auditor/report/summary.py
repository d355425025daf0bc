"""What several formats say, picked out of the record."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec

from auditor.policy import Policy
from auditor.record import Finding, Location, ModelCurve, Record, Status, Subject, Table, Verdict, Waiver
from auditor.wording import digits_for, listed, number, printable, rounded

STATUS_WORDS: dict[Status, str] = {
    "fail": "Fail",
    "warn": "Warning",
    "note": "Note",
    "pass": "Pass",
    "skipped": "Not run",
}
_EVIDENCE = {
    "predictions": "stored predictions alone",
    "model": "the saved model and the table",
    "script": "the saved model, the table and a reading of the script",
    "run": "a watched run of the script",
}
_NOT_RULED_OUT = {
    "tuning": "tuning by hand",
    "selection": "columns chosen on the scored rows",
    "preprocessing": "transforms before the split",
    "resampling": "rebalancing before the split",
    "overlap": "copies among natural duplicates",
    "groups": "subjects on both sides",
    "time-order": "training on the future",
    "target-proxy": "a column that gives the outcome away",
}
_MAX_HASHES = 6  # a script may read any number of files
_WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")


@dataclass(frozen=True)
class KeyFigure:
    title: str
    figure: str
    detail: str
    status: Status


def meaning(record: Record) -> str:
    if record.verdict == "pass":
        is_excused = any(each.waiver or each.status == "warn" for each in record.findings)
        if is_excused:
            return "Accepted, with exceptions"
        return "The claim stands"
    grounds = [each for each in record.findings if each.blocks and (record.verdict != "fail" or each.status == "fail")]
    if grounds and all(each.by_policy for each in grounds):
        if record.verdict == "fail":
            return "It does not meet the policy"
        return "It is not shown to meet the policy"
    if record.verdict == "fail":
        return "The claim does not stand"
    return "The evidence does not settle the claim"


def rests_on(record: Record) -> str:
    """Return what a pass rests on, and what that cannot rule out. It is empty for any other verdict."""
    if record.verdict != "pass" or record.evidence is None:
        return ""
    if any(each.check == "external" and each.basis == "declared" for each in record.findings):
        return "It rests on stored predictions, and on the reviewer's word that their rows had no part in the model."
    unseen = [
        _NOT_RULED_OUT[each.check] for each in record.findings if each.not_ruled_out and each.check in _NOT_RULED_OUT
    ]
    unseen = unseen or ["choices made by eye, or work done before the table was saved"]
    return f"It rests on {_EVIDENCE[record.evidence]}. That cannot rule out {'; '.join(unseen)}."


def stated_terms(record: Record) -> list[Finding]:
    """Return what the author declared, and any claim file that was dropped. Page one always shows them."""
    return [
        each
        for each in record.findings
        if each.check in ("declarations", "claim-files") and each.status in ("note", "warn", "fail")
    ]


def worst_first(records: Iterable[Record]) -> list[Record]:
    return sorted(records, key=lambda record: _WORST_FIRST.index(record.verdict))


def worst_verdict(records: Iterable[Record]) -> Verdict:
    return worst_first(records)[0].verdict


def overall(records: Sequence[Record]) -> str:
    verdicts = [record.verdict for record in records]
    counts = listed(f"{verdicts.count(each)} {each}" for each in _WORST_FIRST if each in verdicts)
    return f"{worst_verdict(records).upper()}: of {len(records)} claims, {counts}"


def model_name(record: Record) -> str:
    return record.inputs[0].name


def identity(record: Record) -> str:
    """Return what is being signed: the model's kind and file, the period of its data, and the commit."""
    subject = record.subject
    parts = [shorten(subject.model, 90)]
    if model_name(record) != "(in memory)":
        parts.append(f"in {shorten(model_name(record), 60)}")
    if subject.commit:
        parts.append(f"at commit {subject.commit[:10]}")
    return ", ".join(parts) + "." + (f" The data is from {subject.period}." if subject.period else "")


def title_of(subject: Subject) -> str:
    """Return the model's name and purpose, as far as they were given."""
    return ": ".join(filter(None, [shorten(subject.name, 60), shorten(subject.purpose, 160)]))


def short_hashes(record: Record) -> str:
    """The openings of the hashes, which tie a signature to the files."""
    return "SHA-256 of " + ", ".join(f"{each.role} {each.sha256[:12]}" for each in record.inputs[:_MAX_HASHES])


def policy_in_brief(record: Record) -> str:
    usual = json.loads(msgspec.json.encode(Policy()))
    own = [
        f"{key} {json.dumps(value)}"
        for key, value in record.policy.items()
        if key != "waivers" and value != usual.get(key)
    ]
    if own:
        return f"The defaults, but for: {'; '.join(own)}".replace('"', "")
    return "The default thresholds"


def needing_attention(record: Record) -> list[Finding]:
    """What blocks, most important first, then what would but for the policy."""
    excused = [each for each in record.findings if each.waiver or (each.status == "warn" and not each.blocks)]
    return [*map(record.finding, record.attention), *excused]


def waived_by(waiver: Waiver) -> str:
    return f"Waived by {waiver.owner}{f' until {waiver.expires}' if waiver.expires else ''}: {waiver.reason}"


def told(finding: Finding) -> list[str]:
    """A finding in brief: what was found, where, and any waiver."""
    places = [f"({located(place)})" for place in finding.locations[:1]]
    return [finding.summary, *places, *([waived_by(finding.waiver)] if finding.waiver else [])]


def plain_verdict(record: Record) -> str:
    lines = [f"{record.verdict.upper()}: {record.headline}"]
    lines += [f"  {each.check} ({each.status}): {' '.join(told(each))}" for each in needing_attention(record)]
    return printable("\n".join([*lines, *(f"  Next: {step}" for step in record.next_steps)]))


def key_figures(record: Record) -> list[KeyFigure]:
    return [_budget(record), _interval(record), _rows(record.finding("test-size"))]


def _budget(record: Record) -> KeyFigure:
    finding = record.finding("event-budget")
    title, figures = "Predictors against budget", finding.figures
    if "budget" not in figures:
        return KeyFigure(title, "–", "Not checked", finding.status)
    figure = f"{figures['predictors']:,.0f} against {round(figures['budget'], 1):,g}"
    if record.subject.task == "regression":
        means = "training cases"
    else:
        means = "events (training cases of the rarest class)"
    detail = f"The budget is what the {figures['events']:,.0f} {means} can support."
    return KeyFigure(title, figure, detail, finding.status)


def _interval(record: Record) -> KeyFigure:
    title, honest, status = (
        f"{record.policy['confidence']:.0%} interval",
        record.estimate,
        record.finding("interval").status,
    )
    if honest is None:
        return KeyFigure(title, "–", "No honest figure", status)
    digits = digits_for(honest.low, honest.high)
    is_within = honest.low <= record.claim.value <= honest.high
    detail = f"The claimed {record.claim.text} lies {'within' if is_within else 'outside'} this range."
    if status != "warn" and not is_within:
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
    kind = ""
    if subject.classes:
        kind = f"{len(subject.classes):,} classes, "
    return f"Predicting {target} ({kind}{subject.rows:,} rows)"


def shorten(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return text[: most - 1] + "…"


def curve_table(curve: ModelCurve) -> Table:
    def line(rows: int, value: float, low: float, high: float, spread: str, fits: str) -> list[str]:
        return [f"{rows:,}", number(value), f"{number(low)} to {number(high)}", spread, fits]

    rows = [line(each.rows, each.mean, each.low, each.high, number(each.sd), str(each.fits)) for each in curve.points]
    rows += [
        line(each.rows, each.value, each.low, each.high, "", "guess" if each.is_guess else "forecast")
        for each in curve.forecast
    ]
    return Table(["Rows", "Mean", "Interval of the mean", "SD of folds", "Fits run"], rows)


def headline_parts(record: Record) -> tuple[str, str]:
    """Return what was claimed, with no full stop, and the rest of the headline."""
    claimed = f"Claimed {record.claim.label} {record.claim.text}"
    return claimed, record.headline.removeprefix(f"{claimed}. ")
