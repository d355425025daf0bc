"""Each kind of chart in a record, drawn as SVG."""

import io
import re
import warnings
from functools import lru_cache
from itertools import pairwise

import matplotlib.style
import msgspec
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from auditor.record import Chart, Curve, Histogram, IntervalChart, Point
from auditor.wording import digits_for, number, with_range

_INK, _MUTED, _RULE, _FILL = "#1c2733", "#5a6673", "#d9dee4", "#a9bdd3"
_TONES = {"claim": ("#b4500f", "D"), "honest": ("#17508c", "o"), "plain": (_MUTED, "s")}
_COLOURS, _MARKERS = ("#17508c", "#b4500f", "#1b6b3f", "#7a3e9d", "#8a5a00"), "osD^v"
_BACKING = {"facecolor": "white", "linewidth": 0, "pad": 0.6}
_WIDE_INCHES, _NARROW_INCHES = 6.9, 3.5
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "auditor",
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "text.parse_math": False,
    "text.color": _INK,
    "axes.edgecolor": _MUTED,
    "axes.labelcolor": _MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": _MUTED,
    "ytick.color": _MUTED,
}


def draw(chart: Chart, *, narrow: bool = False) -> bytes:
    """Return the chart as SVG. The narrow one is laid out for a phone, where the wide one's text is too small."""
    return _draw(msgspec.json.encode(chart), narrow)


@lru_cache(maxsize=32)  # the HTML and the PDF show the same charts
def _draw(encoded: bytes, narrow: bool) -> bytes:
    chart = msgspec.json.decode(encoded, type=Chart)
    # The viewer's fonts draw the text, so a glyph that matplotlib lacks does no harm.
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore"):
        if isinstance(chart, IntervalChart):
            axes = _intervals(chart, narrow)
        else:
            if isinstance(chart, Histogram):
                axes = _histogram(chart, narrow)
            else:
                axes = _curve(chart, narrow)
        svg = io.BytesIO()
        figure = axes.figure
        assert isinstance(figure, Figure)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    drawn = re.sub(rb"[\0-\x08\x0b-\x1f]", b" ", svg.getvalue())  # XML forbids these, even in a label
    # WeasyPrint reads only one family from SVG's font shorthand; every system has a stand-in for Arial.
    return re.sub(rb"'Arial'[^;\"]*sans-serif", b"Arial, sans-serif", drawn)


def _axes(narrow: bool, *, height: float, left: float) -> Axes:
    """Margins are fixed in inches: automatic layout would draw each chart twice."""
    width, bottom, top, right = _NARROW_INCHES if narrow else _WIDE_INCHES, 0.45, 0.22, 0.2
    figure = Figure(figsize=(width, height + bottom + top))
    total = figure.get_figheight()
    axes = figure.add_axes((left / width, bottom / total, 1 - (left + right) / width, height / total))
    axes.xaxis.set_major_locator(MaxNLocator(5 if narrow else 8, steps=[1, 2, 5, 10]))
    return axes


def _label(axes: Axes, text: str, x: float, y: float, rise: float, colour: str, *, bold: bool = False) -> None:
    """Write near a point, leaning away from whichever edge is close."""
    low, high = axes.get_xlim()
    place = (x - low) / (high - low)
    reach = 0.032 * len(text) / (axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi)
    if place < reach - 0.03:
        side = "left"
    elif place > 1.03 - reach:
        side = "right"
    else:
        side = "center"
    weight = "bold" if bold else "normal"
    axes.annotate(
        text,
        (x, y),
        (0, rise),
        textcoords="offset points",
        ha=side,
        color=colour,
        weight=weight,
        annotation_clip=False,
        bbox=_BACKING,
    )


def _intervals(chart: IntervalChart, narrow: bool) -> Axes:
    points, count = chart.points, len(chart.points)
    axes = _axes(
        narrow,
        height=(0.62 if narrow else float(np.clip(1.5 / count, 0.33, 0.5))) * count + 0.1,
        left=0.15 if narrow else 2.15,
    )
    marks = [*points, *([chart.reference] if chart.reference else [])]
    ends = [end for point in marks for end in (point.value, point.low, point.high) if end is not None]
    pad = 0.07 * (max(ends) - min(ends)) or 0.01
    axes.set(xlim=(min(ends) - pad, max(ends) + pad), ylim=(count - 0.6, -0.75), yticks=[], xlabel=chart.axis)
    if max(ends) <= 1:
        axes.set_xticks(
            [tick for tick in axes.get_xticks() if min(ends) - pad <= tick <= min(1 + 1e-9, max(ends) + pad)]
        )
    axes.spines["left"].set_visible(False)
    digits = max((digits_for(p.low, p.high) for p in points if p.low is not None and p.high is not None), default=3)
    if chart.reference:
        axes.axvline(chart.reference.value, color=_MUTED, linewidth=0.8, linestyle=(0, (3, 3)))
        _label(
            axes,
            f"{chart.reference.label} {_spelled(chart.reference, digits)}".strip(),
            chart.reference.value,
            -0.75,
            4,
            _MUTED,
        )
    if chart.stepped:
        for row, (before, after) in enumerate(pairwise(point.value for point in points)):
            corner = [before, before, after], [row, row + 1, row + 1]
            axes.plot(*corner, color=_TONES["claim"][0], linewidth=0.8, zorder=1)
    for row, point in enumerate(points):
        colour, marker = _TONES[point.tone]
        axes.axhline(row, color=_RULE, linewidth=0.5, zorder=0)
        if point.low is not None and point.high is not None:
            axes.plot([point.low, point.high], [row, row], color=_FILL, linewidth=7, solid_capstyle="butt")
        axes.plot(point.value, row, marker, color=colour, markersize=6.5)
        _label(axes, _spelled(point, digits), point.value, row, 8, colour, bold=True)
        if narrow:
            side, shift = ("left", (0, 19))
        else:
            side, shift = ("right", (-8, -3))
        axes.annotate(
            point.label,
            (0, row),
            shift,
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            ha=side,
            bbox=_BACKING,
        )
    return axes


def _spelled(point: Point, digits: int) -> str:
    if point.low is None or point.high is None:
        return point.text or number(point.value, digits)
    return with_range(point.value, point.low, point.high)


def _histogram(chart: Histogram, narrow: bool) -> Axes:
    axes = _axes(narrow, height=1.0, left=0.55)
    axes.bar(
        chart.edges[:-1],
        chart.counts,
        np.diff(chart.edges),
        align="edge",
        color=_FILL,
        edgecolor="#7f9bba",
        linewidth=0.4,
    )
    ends = [*chart.edges, *(mark.value for mark in chart.marks)]
    pad, top = 0.08 * (max(ends) - min(ends)), max(chart.counts) * 1.1
    axes.set(xlim=(min(ends) - pad, max(ends) + pad), ylim=(0, top), xlabel=chart.axis, ylabel=chart.counted)
    axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    for mark in chart.marks:
        colour, _ = _TONES[mark.tone]
        axes.axvline(mark.value, color=colour, linewidth=1.5)
        _label(axes, f"{mark.label} {_spelled(mark, 3)}", mark.value, top, 4, colour, bold=True)
    return axes


def _curve(chart: Curve, narrow: bool) -> Axes:
    axes = _axes(narrow, height=3.0 if chart.is_log and chart.series[1].low else 1.3, left=0.7)
    for series in chart.series:
        if series.colour < 0:
            colour = _MUTED
        else:
            colour = _COLOURS[series.colour % len(_COLOURS)]
        marker = ""
        if series.style == "points":
            marker = _MARKERS[series.colour % len(_MARKERS)]
        line = {"points": "", "dashed": "--"}.get(series.style, "-")
        axes.plot(
            series.x,
            series.y,
            color=colour,
            linewidth=1.1,
            linestyle=line,
            marker=marker,
            markersize=4,
            label=series.label and f" {series.label}",
        )
        if series.low and marker:
            axes.vlines(series.x, series.low, series.high, color=colour, linewidth=0.8)
        elif series.low:
            axes.fill_between(series.x, series.low, series.high, color=colour, alpha=0.16, linewidth=0)
    axes.set(xlabel=chart.x_axis, ylabel=chart.y_axis)
    if chart.y_range:
        axes.set_ylim(chart.y_range)
    if chart.is_log:
        axes.set_xscale("log")
        decades = np.log10(axes.get_xlim()[1] / axes.get_xlim()[0])
        has_room = decades < (1.5 if narrow else 3)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if has_room else (1,), numticks=4 if narrow else 12))
        axes.xaxis.set_minor_formatter(NullFormatter())
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,.8g}"))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if any(series.label for series in chart.series):
        axes.legend(frameon=False, fontsize=8)
    if chart.marks:
        axes.set(xlim=(0, None), ylim=(0, max(chart.series[0].y) * 1.15))
    if chart.reference:
        axes.axhline(chart.reference.value, color=_MUTED, linewidth=0.8, linestyle=(0, (3, 3)))
        place = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
        axes.annotate(chart.reference.label, (0, chart.reference.value), (4, -11), color=_MUTED, **place)  # type: ignore[arg-type]
    for position, mark in enumerate(chart.marks):
        (colour, marker), first = _TONES[mark.tone], chart.series[0]
        height = float(np.interp(mark.value, first.x, first.y))
        axes.plot(mark.value, height, marker, color=colour, markersize=6)
        # Above and below in turn, since two marks may nearly coincide.
        text, shift = f"{mark.label}: {mark.value:,.0f}", (6, 5) if position % 2 == 0 else (0, -15)
        axes.annotate(text, (mark.value, height), shift, textcoords="offset points", color=colour, weight="bold")
    return axes
