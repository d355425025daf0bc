"""Matching the names that users type, and that files hold, to the ones that are meant."""

import re
import unicodedata
from collections.abc import Iterable


def fold(name: object) -> str:
    """Return the name without differences of letter case or spacing."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def bare(name: object) -> str:
    """Return the name without word separators or a final stop. Signs and decimal points still count."""
    return re.sub(r"[\s_]|(?<=[^\W\d])[-.](?=[^\W\d])|\.$", "", fold(name))


class Lookup:
    """Finds a name exactly if it can, or else the only one that differs in case, spacing or separators."""

    def __init__(self, names: Iterable[str]) -> None:
        self._alike: dict[str, list[str]] = {}
        for name in names:
            self._alike.setdefault(bare(name), []).append(name)

    def find(self, wanted: str) -> str | None:
        alike = self._alike.get(bare(wanted), [])
        closer = [name for name in alike if fold(name) == fold(wanted)] or alike
        if wanted in alike:
            return wanted
        if len(closer) == 1:
            return closer[0]
        return None
