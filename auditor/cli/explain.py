import click


@click.command("explain")
@click.argument("check", required=False)
def command(check: str | None) -> None:
    """Say what a check does, why it matters and how to fix it."""
    from auditor.checks.catalogue import CHECKS, find_check

    if check is None:
        for each in CHECKS.values():
            click.echo(f"{each.name:15} {each.question}")
        click.echo("\nFor more on one of them: auditor explain CHECK")
        return
    found = find_check(check)
    click.secho(f"{found.name}: {found.question}", bold=True)
    for heading, text in found.sections.items():
        click.secho(f"\n{heading}", bold=True)
        click.echo(click.wrap_text(text, initial_indent="  ", subsequent_indent="  "))
