"""Claim files. They are the author's, so nothing in one may loosen the review."""

from pathlib import Path
from typing import Any

from auditor.errors import InputError
from auditor.inputs.config import gate
from auditor.inputs.config.options import DOCS, flag
from auditor.inputs.files import read_toml
from auditor.inputs.knowledge import declared_in
from auditor.wording import suggestion


def read_claim_file(path: Path, *, is_gated: bool = False) -> dict[str, Any]:
    """Return the options in a claim file, with its paths made relative to it."""
    if is_gated:
        gate.refuse_outside(path, [path])
    options: dict[str, Any] = {}
    for key, value in read_toml(path, "claim").items():
        name = key.replace("-", "_")
        if name not in DOCS:
            keys = (flag(name)[2:] for name, doc in DOCS.items() if not doc.reviewer)
            raise InputError(f"{path} has an unknown key '{key}'. {suggestion(key, keys)}")
        if DOCS[name].reviewer:
            raise InputError(f"{path} sets '{key}', which is the reviewer's to choose. Remove it and use {flag(name)}.")
        if name == "knowledge" and isinstance(value, dict):
            options[name] = path  # the table is read from this same file, so the recorded command can name it
        elif DOCS[name].kind != "path":
            options[name] = value
        elif isinstance(value, str) and "\0" not in value:
            options[name] = path.parent / value
        else:
            raise InputError(f"In {path}, '{key}' must be one file's path, in quotes.")
    if is_gated:
        gate.refuse_outside(path, [value for value in options.values() if isinstance(value, Path)])
        if "knowledge" in options and (related := declared_in(options["knowledge"]).related) is not None:
            gate.refuse_outside(path, [related])
    return options
