from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from auditor.cli import output
from auditor.cli.flags import flags_for, values_of
from auditor.cli.progress import progress_bar
from auditor.inputs.config.curve_options import CURVE_DOCS
from auditor.wording import number, printable

if TYPE_CHECKING:
    from auditor.record import CurvePoint


@click.command("curve", params=[*flags_for(CURVE_DOCS), output.out_option("audit"), output.format_option()])
def command(out: Path, formats: str, **options: Any) -> None:
    """Measure the score against the size of the data set, and forecast it.

    \b
    auditor curve --model model.joblib --data heart.csv --target chd --metric auc --goal 0.8
    """
    from auditor.report import render_process
    from auditor.report.formats import parse_formats

    names, lines = parse_formats(formats, of_curve=True), [f"{'Rows':>10} {'Mean':>10} {'SD':>10} {'Fits':>5}  Model"]
    with output.earlier_reports_held(out, "curve") as held, render_process.warmed_up(names) as render:
        with progress_bar() as progress:
            from auditor.api.curve import curve

            def show(name: str, point: "CurvePoint") -> None:
                lines.append(
                    f"{point.rows:>10,} {number(point.mean):>10} {number(point.sd):>10} {point.fits:>5}  {name}"
                )
                print(printable("\n".join(lines)), flush=True)
                lines.clear()

            record = curve(progress=progress, on_point=show, **values_of(options, CURVE_DOCS))
        for notice in record.notices:
            output.notify(notice)
        output.deliver({"curve": record}, held, names, render)
    for title, sentences in [("Compared", record.comparison), *((each.name, each.answers) for each in record.curves)]:
        if sentences:
            click.secho(f"\n{printable(title)}", bold=True)
            click.echo(printable("\n".join(f"  {sentence}" for sentence in sentences)))
