import click


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of an audit's record."""
    from auditor.report.formats import record_schema

    click.echo(record_schema(), nl=False)
