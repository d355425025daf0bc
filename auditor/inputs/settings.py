"""Claim files and policy files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from auditor.errors import InputError
from auditor.inputs.files import is_path, read_toml
from auditor.inputs.options import DOCS, flag
from auditor.policy import Policy
from auditor.wording import suggestion


def read_claim_file(path: Path) -> dict[str, Any]:
    """Return the options in a claim file, with its paths made relative to it."""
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
        else:
            options[name] = path.parent / str(value) if DOCS[name].kind == "path" else value
    return options


def read_policy(source: Any) -> Policy:
    """Return the policy from a TOML file or a mapping, with defaults for all that it leaves out."""
    if source is None:
        return Policy()
    values = read_toml(Path(source), "policy") if is_path(source) else source
    if isinstance(values, Mapping):
        values = {str(key).replace("_", "-"): value for key, value in values.items()}
    try:
        return msgspec.convert(values, Policy)
    except msgspec.ValidationError as error:
        raise InputError(f"The policy {source} cannot be used: {error}. See docs/options.md for its keys.") from None
