"""Flags made from a schema of options."""

from collections.abc import Mapping
from typing import Any

import click

from auditor.errors import InputError
from auditor.inputs.config.options import Doc, flag


def flags_for(docs: Mapping[str, Doc]) -> list[click.Parameter]:
    return [
        click.Option([flag(name)], is_flag=True, default=None, help=doc.help)
        if doc.kind == "flag"
        else click.Option([flag(name)], metavar=doc.metavar, multiple=True, help=doc.help)
        for name, doc in docs.items()
    ]


def values_of(parsed: Mapping[str, Any], docs: Mapping[str, Doc]) -> dict[str, Any]:
    return {name: _value(name, given, docs[name]) for name, given in parsed.items()}


def _value(name: str, given: Any, doc: Doc) -> Any:
    """An option that is given twice adds to a list, and is otherwise a slip that must not pass in silence."""
    if doc.kind == "flag":
        return given
    if doc.kind == "many":
        return list(given) or None
    if len(given) > 1 and doc.kind != "list":
        raise InputError(f"{flag(name)} was given {len(given)} times. Give it once.")
    if given:
        return ",".join(given)
    return None
