"""How large an input may be. Each limit is far above real use, and is applied before the memory is spent."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from typing import IO, Any

from auditor.errors import InputError

MAX_BYTES = 2 * 2**30  # of a file, and of what it decompresses to
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 10_000_000, 100_000, 500_000_000
MAX_CLASSES = 1000
_CHUNK = 2**22

_OPENERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
ZIP = b"PK\x03\x04"


def unpacking(content: bytes) -> IO[bytes] | None:
    """Return a stream of the decompressed content, or None if it is not gzip, bzip2 or xz."""
    return next((opener(io.BytesIO(content)) for magic, opener in _OPENERS.items() if re.match(magic, content)), None)


def refuse_size(size: int, name: object) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} holds more than the limit of {MAX_BYTES / 2**30:g} GB. Give a smaller file.")


def refuse_large_stream(stream: IO[bytes], name: object) -> None:
    """Read a stream to its end without keeping it, so that a small file that unpacks to a vast one costs nothing."""
    size = 0
    while chunk := stream.read(_CHUNK):
        size += len(chunk)
        refuse_size(size, f"{name}, once decompressed,")


def refuse_large_archive(content: bytes, name: object) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        refuse_size(sum(member.file_size for member in archive.infolist()), f"{name}, once decompressed,")


def refuse_shape(rows: int, columns: int, name: object) -> None:
    for count, most, noun in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(f"{name} has {count:,} {noun}, and the limit is {most:,}. Audit a random sample of it.")
