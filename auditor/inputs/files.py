"""Opening the files that users name."""

import hashlib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from auditor.errors import InputError, one_line
from auditor.inputs.limits import refuse_size
from auditor.record import InputHash
from auditor.wording import shown_path, suggestion

Schema = TypeVar("Schema")
IN_MEMORY = "(in memory)"


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def model_file_in(path: Path) -> Path:
    """Return the path itself, or the model file of the MLflow folder that it is or holds."""
    if not path.is_dir():
        return path
    folders = [path] if (path / "MLmodel").is_file() else [each.parent for each in path.rglob("MLmodel")]
    found = [each for folder in folders for each in folder.glob("model.*") if each.is_file()]
    if len(found) != 1:
        raise InputError(f"{path} is not an MLflow folder with one model in it. Give the model's own file.")
    return found[0]


def read_bytes(path: Path, role: str) -> bytes:
    try:
        refuse_size(path.stat().st_size, path)
        if path.is_char_device():
            raise InputError(f"The {role} file {path} is a device. Give a file.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the {role} file {path}: {error.strerror}. Check the path.") from None
    if content.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, and not the {role} file. Fetch it with git lfs pull.")
    return content


def hash_of(role: str, name: object, content: bytes) -> InputHash:
    return InputHash(
        role, shown_path(name) if isinstance(name, Path) else str(name), hashlib.sha256(content).hexdigest()
    )


def hash_file(role: str, path: Path) -> InputHash:
    return hash_of(role, path, read_bytes(path, role))


def read_toml(path: Path, role: str) -> dict[str, Any]:
    return parse_toml(read_bytes(path, role), str(path), role)


def parse_toml(content: bytes, name: str, role: str) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"The {role} file {name} is not valid UTF-8 TOML: {one_line(error)}.") from None


def convert_table(values: Any, schema: type[Schema], name: str) -> Schema:
    """Check a TOML table against its schema. A key may have _ for -, and a misspelt one gets a suggestion."""
    if isinstance(values, Mapping):
        values = {str(key).replace("_", "-"): value for key, value in values.items()}
    try:
        return msgspec.convert(values, schema)
    except msgspec.ValidationError as error:
        if unknown := re.search(r"unknown field `([^`]*)`", str(error)):
            tables = msgspec.json.schema(schema)["$defs"]
            own = tables.pop(schema.__name__)
            keys = [
                key for table in (tables.values() if " - at `" in str(error) else [own]) for key in table["properties"]
            ]
            raise InputError(f"{name} has an unknown key '{unknown[1]}'. {suggestion(unknown[1], keys)}") from None
        cause = str(error).replace("`$.", "`").replace(" - at", ", at")
        raise InputError(
            f"{name} cannot be used: {re.sub('matching regex [^,]*', 'that is not blank', cause)}."
        ) from None
