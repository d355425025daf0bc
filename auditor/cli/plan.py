import json
from typing import Any

import click

from auditor.cli.flags import flags_for, values_of
from auditor.inputs.config.options import docs_of
from auditor.inputs.config.plan_options import PlanOptions

_DOCS = docs_of(PlanOptions)


@click.command("plan", params=flags_for(_DOCS))
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", help="What to print (text).")
def command(form: str, **options: Any) -> None:
    """Work out sample sizes, with no model and no data.

    \b
    auditor plan --rows 400 --prevalence 0.15 --predictors 6 --auc 0.8 --accuracy 0.8 --test-rows 80
    """
    from auditor.api.plan import plan

    result = plan(**values_of(options, _DOCS))
    if form == "json":
        working = [f"{answer.summary} {answer.working}" for answer in result.answers]
        click.echo(json.dumps({**result, "working": working}, indent=2))
        return
    for answer in result.answers:
        click.secho(click.wrap_text(answer.summary, width=100), bold=True)
        click.echo(click.wrap_text(answer.working, width=100, initial_indent="  ", subsequent_indent="  ") + "\n")
