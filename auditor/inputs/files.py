"""Opening the files that users name."""

import hashlib
import os
import tomllib
from pathlib import Path
from typing import Any

from auditor.errors import InputError, one_line
from auditor.inputs.limits import refuse_size
from auditor.record import InputHash


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def read_bytes(path: Path, role: str) -> bytes:
    try:
        refuse_size(path.stat().st_size, path)
        if path.is_char_device():
            raise InputError(f"The {role} file {path} is a device. Give a file.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the {role} file {path}: {error.strerror}. Check the path.") from None


def hash_of(role: str, name: object, content: bytes) -> InputHash:
    return InputHash(role, str(name), hashlib.sha256(content).hexdigest())


def read_toml(path: Path, role: str) -> dict[str, Any]:
    try:
        return tomllib.loads(read_bytes(path, role).decode("utf-8-sig"))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"The {role} file {path} is not valid UTF-8 TOML: {one_line(error)}.") from None
