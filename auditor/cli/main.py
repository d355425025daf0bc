"""The `auditor` command. Heavy libraries are imported inside each subcommand, so that --help is instant."""

import gc
import os
import signal
import sys
from typing import NoReturn

import click

from auditor.cli import audit, curve, demo, explain, plan, render, scan
from auditor.errors import AuditorError, one_line
from auditor.version import VERSION
from auditor.wording import printable

_ERROR = 2


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(VERSION, prog_name="auditor")
def auditor() -> None:
    """Rule on claims about machine-learning scores.

    Exit codes: 0 pass, 1 fail, 2 bad input or error, 3 inconclusive.
    """


for module in (audit, curve, demo, explain, plan, render, scan):
    auditor.add_command(module.command)


def run(arguments: list[str] | None = None) -> int:
    """Return the exit code. Nothing that goes wrong may exit 1, which means that a claim failed."""
    try:
        return int(auditor.main(arguments, prog_name="auditor", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
    except click.Abort:
        click.echo("Interrupted. No verdict was reached.", err=True)
    except AuditorError as error:
        click.echo(f"Error: {printable(str(error))}", err=True)
    except MemoryError:
        click.echo(
            "Error: out of memory. No verdict was reached. Audit a sample of the rows, or use --jobs 1.", err=True
        )
    except SystemExit:  # click's answer to a closed pipe
        pass
    except Exception as error:
        if os.environ.get("AUDITOR_TRACEBACK"):
            raise
        cause = printable(f"{type(error).__name__}: {one_line(error)}")
        click.echo(f"Error: auditor broke, with {cause}. Set AUDITOR_TRACEBACK=1 to see where.", err=True)
    return _ERROR


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled job cleans up as Ctrl-C does
    # The libraries' imports make a million lasting objects, which the collector would visit again and again.
    gc.set_threshold(100_000)
    code = run()
    gc.freeze()
    sys.exit(code)
