"""Numbers and lists as the reports spell them."""

import math
import os
import re
from collections.abc import Iterable
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path

_HARMLESS = "\n\xa0\u200c\u200d"  # with the fixed space and the joiners, which ordinary writing needs


def digits_for(low: float, high: float) -> int:
    """Return the decimals that an interval of this width earns."""
    half_width = (high - low) / 2
    if not 0 < half_width < math.inf:
        return 3
    return max(-math.floor(math.log10(half_width / 3) + 1e-9), 2 if abs(high) <= 1 else 0)


def with_range(value: float, low: float, high: float) -> str:
    digits = digits_for(low, high)
    return f"{number(value, digits)} ({number(low, digits)} to {number(high, digits)})"


def number(value: float, digits: int | None = None) -> str:
    """Spell a score. By default it gets three decimals, fewer if it is large and more if it is tiny."""
    if digits is None:
        if 1e-9 < abs(value) < math.inf:
            size = math.floor(math.log10(abs(value)))
        else:
            size = 0
        digits = max(0, 3 - size) if size > 0 else max(3, 1 - size)
    # Adding zero turns a negative zero into a plain one.
    return f"{round(value, digits) + 0.0:,.{digits}f}"


def counted(count: float, noun: str) -> str:
    return f"{round(count, 1):,.10g} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[object], most: int = 6, joiner: str = "and") -> str:
    words = [str(name) for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return f" {joiner} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def nearest(name: str, choices: Iterable[str]) -> str | None:
    """Return the choice that the name is probably a misspelling of, or None."""
    return next(iter(get_close_matches(name, list(choices), n=1, cutoff=0.7)), None)


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or else lists them."""
    options = list(choices)
    if meant := nearest(name, options):
        return f"Did you mean '{meant}'?"
    return f"Choose from {listed(options, most=14)}."


def capital(text: str) -> str:
    """Capitalise the first letter, leaving the rest, such as "AUC", alone."""
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """Spell out control characters and break log commands, with which a column's name could steer a terminal or CI."""
    text = "".join(each if each.isprintable() or each in _HARMLESS else repr(each)[1:-1] for each in text)
    return re.sub(r"(?<!\S)(?=::)|(?<=##)(?=\w*\[)", r"\\", text)


def on_one_line(text: str) -> str:
    return printable(text.replace("\n", "\\n"))


def rounded(value: float, digits: int = 2) -> str:
    """Spell a number to a few significant digits, never with an exponent."""
    return f"{Decimal(f'{value:.{digits}g}'):,f}"


def p_value(chance: float) -> str:
    if chance < 0.001:
        return "p < 0.001"
    return f"p = {chance:.2g}"


def shown_path(path: str | os.PathLike[str]) -> str:
    """Return a path as it may be published: from the working folder, or by its name alone if it lies elsewhere."""
    tidy = Path(os.path.normpath(path))
    if not tidy.is_absolute():
        return tidy.as_posix()
    inside = [each for each in (tidy, tidy.resolve()) if each.is_relative_to(Path.cwd())]
    if inside:
        return inside[0].relative_to(Path.cwd()).as_posix()
    return tidy.name


def without_folders(text: str) -> str:
    """Return the text with each absolute path in it as it may be published."""
    return re.sub(r"(?<![\w.:/*-])(?:/[^\s/'\",]+){2,}", lambda found: shown_path(found[0]), text)
