"""Rows that lie on the straight line between two others of their class, as those made by SMOTE do.

Real tables hold rows in line too: whole numbers form a lattice, a panel advances in equal steps, and a derived column
follows its source. So a row counts only if its digits make the line improbable and it is at no simple fraction of the
way. A class counts only if its lines run in many directions and another class has next to none.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.spatial import KDTree

from auditor.stats.types import Array

# SMOTE joins a row to one of its five nearest. A new row's own neighbours include many other new rows.
_NEIGHBOURS = 20
# Three rounded points miss their line by up to this many steps of the last digit.
_TOLERANCE = 1.5
# A row has about 400 pairs of neighbours, so under 1% of real rows meet a line this improbable.
_MAX_CHANCE = 2e-5
# Below this, a line is so far inside the limit that its fellows are all found too.
_SAFE_CHANCE = 1e-8
# Lattices and panels put a row at fractions such as 1/2 or 3/10 of the way.
_SIMPLE_FRACTIONS = np.array(sorted({float(Fraction(top, bottom)) for bottom in range(1, 25) for top in range(25)}))
# Set on the tables of the Rdatasets collection, where no untouched class met all three.
_MIN_SHARE, _MIN_DIRECTIONS, _TIMES_CONTROL = 0.08, 8, 10
_MOSTLY, _NEARLY_ALL = 0.6, 0.97
_MAX_DECIMALS, _FLOAT32_STEP, _EXTRA_DIGITS = 6, 2e-7, 50
_PROBES, _MAX_COLUMNS, _MAX_PASSES, _ROWS_AT_ONCE = 250, 12, 4, 250
_PARTLY, _MIN_DISTINCT, _MIN_EXTRA_ROWS = (0.2, 0.99), 30, 150
MIN_CLASS_ROWS = 12


@dataclass(frozen=True, eq=False)
class Interpolated:
    rows: Array
    is_complete: bool  # False where the digits are too coarse to show every one


@dataclass(frozen=True, eq=False)
class _Lines:
    """For each row that is in line: its position, how often chance gives such a line, and the line's direction."""

    rows: Array
    chances: Array
    directions: Array


def interpolated_rows(
    values: Array, labels: Array, *, seed: int, second_file: int | None = None
) -> Interpolated | None:
    """Return the made-up rows of a table of numbers with no gaps, or None if no class shows any.

    `second_file` is the row at which a test file begins, since a sampler may have seen only one of the two.
    """
    rng = np.random.default_rng(seed)
    values = values[:, np.ptp(values, axis=0) > 0]
    if values.shape[1] < 2 or len(np.unique(labels)) < 2:
        return None
    # A made-up row is in line in every column, so those with the most digits are enough.
    sample = values[rng.permutation(len(values))[:_PROBES]]
    digits = np.ptp(values, axis=0) / np.quantile(_last_digits(sample), 0.05, axis=0)
    finest = values[:, np.argsort(-digits, kind="stable")[:_MAX_COLUMNS]]
    steps = _last_digits(finest)
    classes = [_Class(values, finest, steps, labels == label) for label in np.unique(labels)]
    classes = [each for each in classes if len(each.points) >= MIN_CLASS_ROWS]
    if len(classes) < 2:
        return None
    probed = [each.probe(rng) for each in classes]
    control = min(share for share, _ in probed)
    found = [
        each.every_made_up_row(second_file or len(values))
        for each, (share, directions) in zip(classes, probed, strict=True)
        if share >= max(_MIN_SHARE, _TIMES_CONTROL * control) and directions >= _MIN_DIRECTIONS
    ]
    if not found:
        return None
    return Interpolated(np.sort(np.concatenate([each.rows for each in found])), all(each.is_complete for each in found))


def rows_with_extra_digits(values: Array, labels: Array) -> Array:
    """Return the rows of any class that is partly recorded as the largest other class is, and partly to more digits.

    Noise and interpolation both leave such digits, each row with its own. Filled gaps repeat a few values.
    """
    steps, found = _last_digits(values), np.zeros(len(values), bool)
    for label in np.unique(labels):
        is_member = labels == label
        if is_member.all():
            continue
        is_other = labels == np.bincount(labels[~is_member]).argmax()
        is_extra = is_member[:, None] & (steps < np.quantile(steps[is_other], 0.01, axis=0) / 5)
        # Small values often carry more decimals, so only those amid the other class's own count as evidence.
        low, high = np.quantile(values[is_other], [0.1, 0.9], axis=0)
        is_amid = is_member[:, None] & (values > low) & (values < high)
        shares = (is_extra & is_amid).sum(axis=0) / is_amid.sum(axis=0).clip(1)
        for column in np.flatnonzero((shares > _PARTLY[0]) & (shares < _PARTLY[1])):
            if len(np.unique(values[is_extra[:, column] & is_amid[:, column], column])) >= _MIN_DISTINCT:
                found |= is_extra[:, column]
    if found.sum() >= _MIN_EXTRA_ROWS:
        return np.flatnonzero(found)
    return np.empty(0, int)


def _last_digits(values: Array) -> Array:
    """Return the value of each cell's last digit: 1 for a whole number, 0.1 for one decimal, and so on."""
    floor = np.maximum(_FLOAT32_STEP * np.abs(values).max(axis=0), 1e-12)
    steps = np.zeros(values.shape)
    for decimals in range(_MAX_DECIMALS, -1, -1):
        steps[np.abs(values - values.round(decimals)) <= _FLOAT32_STEP / 2 * np.abs(values)] = 10.0**-decimals
    return np.asarray(np.maximum(steps, floor))


class _Class:
    """The distinct rows of one class, measured in steps of each column's finest digit."""

    def __init__(self, values: Array, finest: Array, steps: Array, is_member: Array) -> None:
        self.members = np.flatnonzero(is_member)
        _, firsts, inverse = np.unique(finest[is_member], axis=0, return_index=True, return_inverse=True)
        self.point_of_member, distinct, unit = inverse.ravel(), self.members[firsts], steps.min(axis=0)
        self.points, self.steps = finest[distinct] / unit, steps[distinct] / unit
        # SMOTE measures distance in the units that it is given, which may or may not have been scaled.
        own = values[distinct]
        self.spaces = [_few_dimensions(each) for each in (own, own / np.maximum(own.std(axis=0), 1e-12))]
        # Digits far beyond any that the other classes record. A column that is constant there says nothing.
        others = finest[~is_member]
        usual = np.where(np.ptp(others, axis=0) > 0, steps[~is_member].min(axis=0), 0)
        is_extra = steps[distinct] < usual / _EXTRA_DIGITS
        self.has_extra_digits = np.asarray(is_extra.any(axis=1))
        self.shows_extra_digits = is_extra.mean(axis=0) > _MIN_SHARE

    def probe(self, rng: np.random.Generator) -> tuple[float, int]:
        """Return the share of a sample of rows that are in line, and how many directions their lines take."""
        everything = np.arange(len(self.points))
        probes = rng.permutation(everything)[:_PROBES]
        lines = self._lines(probes, everything, least_moving=3)
        extra = probes[self.has_extra_digits[probes]]
        if np.isin(extra, lines.rows).sum() < _MOSTLY * len(extra):
            return 0.0, 0  # the class is recorded to more digits, and that is all
        return len(lines.rows) / len(probes), len(np.unique(lines.directions.round(1), axis=0))

    def every_made_up_row(self, second_file: int) -> Interpolated:
        """Search again as rows are set aside, since that brings the parents of the rest among their neighbours."""
        left, chances = np.arange(len(self.points)), []
        for _ in range(_MAX_PASSES):
            lines = self._lines(left, left, least_moving=2)
            left = np.setdiff1d(left, lines.rows)
            chances.append(lines.chances)
            if not len(lines.rows) or len(left) < 3:
                break
        is_made_up = ~np.isin(self.point_of_member, left) | self.has_extra_digits[self.point_of_member]
        rows, is_complete = [np.empty(0, int)], True
        for in_file in (self.members < second_file, self.members >= second_file):
            members, marks = self.members[in_file], is_made_up[in_file]
            if marks.sum() <= max(2, _MIN_SHARE * len(marks)):  # so few are in line by chance
                continue
            start = _start_of_appended_rows(marks)
            rows.append(members[marks] if start is None else members[start:])
            is_complete &= start is not None or self._shows_all(np.concatenate(chances))
        return Interpolated(np.concatenate(rows), is_complete)

    def _shows_all(self, chances: Array) -> bool:
        """Return whether the digits are fine enough for nearly every made-up row to have been found."""
        if not self.shows_extra_digits.any():
            return bool(np.mean(chances < _SAFE_CHANCE) > _NEARLY_ALL)
        # Parents that agree in those columns have a child with no extra digits, which agrees with both.
        plain = self.points[~self.has_extra_digits][:, self.shows_extra_digits]
        return len(np.unique(plain, axis=0)) > _MOSTLY * len(plain)

    def _lines(self, probes: Array, pool: Array, *, least_moving: int) -> _Lines:
        """A column and one derived from it are in line whenever no third moves, hence `least_moving`."""
        count, found = min(_NEIGHBOURS + 1, len(pool)), []
        for space in self.spaces:
            neighbours = pool[np.asarray(KDTree(space[pool]).query(space[probes], k=count, eps=0.5)[1])[:, 1:]]
            for start in range(0, len(probes), _ROWS_AT_ONCE):
                batch = slice(start, start + _ROWS_AT_ONCE)
                found.append(self._lines_through(probes[batch], neighbours[batch], least_moving))
        rows, chances, directions = (np.concatenate(each) for each in zip(*found, strict=True))
        order = np.argsort(chances, kind="stable")
        best = order[np.unique(rows[order], return_index=True)[1]]
        return _Lines(rows[best], chances[best], directions[best])

    def _lines_through(self, rows: Array, neighbours: Array, least_moving: int) -> tuple[Array, Array, Array]:
        arms = self.points[neighbours] - self.points[rows, None]
        products = arms @ arms.transpose(0, 2, 1)
        row, first, second = np.nonzero(np.triu(products < 0))  # the pairs on opposite sides
        start, span = arms[row, first], arms[row, second] - arms[row, first]
        length = np.linalg.norm(span, axis=1)
        fraction = -np.einsum("ij,ij->i", start, span) / length**2
        is_near = (np.abs(start + fraction[:, None] * span) <= _TOLERANCE).all(axis=1)
        row, first, second, span, length, fraction = (
            each[is_near] for each in (row, first, second, span, length, fraction)
        )
        steps = self.steps[[rows[row], neighbours[row, first], neighbours[row, second]]].min(axis=0)
        row = rows[row]

        # The widest column fixes the fraction. Each other one then falls on the line by chance this often.
        widths = np.sort(np.abs(span) / steps / (2 * _TOLERANCE), axis=1)
        is_repeat = np.isclose(widths[:, :-1], widths[:, 1:])  # such as two dates that are often the same
        chance = 1 / np.prod(np.maximum(widths[:, :-1] * ~is_repeat, 1), axis=1)
        is_improbable = (chance < _MAX_CHANCE) & ((widths > 1).sum(axis=1) >= min(least_moving, span.shape[1]))
        below, above = (np.searchsorted(_SIMPLE_FRACTIONS, fraction + side * _TOLERANCE / length) for side in (-1, 1))
        # Where made-up rows have extra digits, a row without them is real, though it lie between two that are not.
        looks_real = (span[:, self.shows_extra_digits] != 0).any(axis=1)
        kept = (below == above) & np.where(self.has_extra_digits[row], chance < 0.5, is_improbable & ~looks_real)
        directions = np.abs(span[kept]) / np.maximum(self.points.std(axis=0), 1)
        return row[kept], chance[kept], directions / directions.max(axis=1, keepdims=True, initial=0)


def _few_dimensions(values: Array) -> Array:
    """Return a random projection that is narrow enough for a k-d tree. It keeps near rows near."""
    if values.shape[1] <= _MAX_COLUMNS:
        return values
    return np.asarray(values @ np.random.default_rng(0).normal(size=(values.shape[1], _MAX_COLUMNS)))


def _start_of_appended_rows(is_made_up: Array) -> int | None:
    """Return where the made-up rows begin, if they follow all the real ones, as a sampler leaves them."""
    positions = np.arange(1, len(is_made_up))
    before = np.cumsum(is_made_up)[:-1] / positions
    after = np.cumsum(is_made_up[::-1])[::-1][1:] / positions[::-1]
    # The split at which the two shares differ most surely.
    best = int(np.argmax((after - before) * np.sqrt(positions * positions[::-1])))
    is_clean_break = positions[best] >= MIN_CLASS_ROWS and before[best] < min(0.05, after[best] / 5)
    if is_clean_break and before[best] * positions[best] < 0.05 * is_made_up.sum():
        return int(positions[best])
    return None
