"""The reports of an earlier run, held under other names while a new run is under way."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from auditor.record import AnyRecord
from auditor.report.formats import earlier_reports, previous_name, render


class HeldReports:
    """Renames the folder's reports, as `audit.pdf` to `audit.earlier.pdf`, until the run's end decides their fate."""

    def __init__(self, folder: Path, family: str) -> None:
        self.folder = folder
        self._held = {path: path.replace(_held_name(path)) for path in earlier_reports(folder, {}, family)}
        # A run that was killed left its own behind.
        self._left = [path for path in folder.glob(f"{family}*.earlier.*") if path not in self._held.values()]

    def restore_all(self) -> None:
        self._restore(list(self._held))
        self._left = []

    def restore_those_of(self, records: Mapping[str, AnyRecord]) -> None:
        """Give back their names to the reports of a record that has come out the same, in whatever format."""
        for stem, record in records.items():
            earlier = self._held.get(self.folder / f"{stem}.json")
            if earlier is not None and earlier.read_bytes() == render(record, "json"):
                self._restore([path for path in self._held if path.stem == stem])

    def release(self) -> list[Path]:
        """Delete the reports that were replaced, rename the rest as previous ones, and return the names of those."""
        kept = []
        left = {path.with_name(path.name.replace(".earlier.", ".")): path for path in self._left}
        for path, held in (left | self._held).items():
            with contextlib.suppress(OSError):  # on a full disk, the held name already says that it is not current
                if path.exists():
                    held.unlink()
                else:
                    held.replace(previous_name(path))
                    kept.append(path)
        return kept

    def _restore(self, paths: list[Path]) -> None:
        for path in paths:
            self._held.pop(path).replace(path)


def _held_name(path: Path) -> Path:
    return path.with_suffix(f".earlier{path.suffix}")
