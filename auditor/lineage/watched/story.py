"""What the report says of the run itself: its rows, its scores, its files, and what was passed over."""

from pathlib import Path

import numpy as np

from auditor.detection import Clear
from auditor.inputs.files import hash_file, hash_of, read_bytes
from auditor.lineage.watched import row_leaks
from auditor.lineage.watched.baseline import Baseline, failure_text
from auditor.lineage.watched.investigation import Investigation
from auditor.lineage.watched.observation import Place
from auditor.lineage.watched.presented import Shown
from auditor.lineage.watched.program import Program
from auditor.lineage.watched.readings import Reading, metrics_of, read
from auditor.lineage.watched.scores import folds_of_means
from auditor.lineage.watched.session import Session
from auditor.record import InputHash, Table
from auditor.watcher.rows import ROWS_PER_TABLE
from auditor.wording import counted, listed, number

_MAX_SCORES, _MAX_OF_A_LINE, _MAX_FAILURES = 25, 6, 5


def line_of(place: Place, main: Place) -> str:
    file = "" if place.file == main.file else f"{Path(place.file).name}, "
    return file + (f"cell {place.cell}, " if place.cell else "") + f"line {place.line}"


def story(first: Baseline, found: Investigation) -> tuple[str, ...]:
    score, main, lines = first.score, first.score.evaluations[0].statement, []
    if score.ids is not None and len(used := row_leaks.rows_used(score)) and used.max() >= 0:
        tables = [score.seen.tables[each] for each in np.unique(used[used >= 0] // ROWS_PER_TABLE)]
        total = sum(each.rows for each in tables)
        done = [f"read {total:,} rows from {listed(Path(each.path).name for each in tables)}"]
        if score.fits and (unused := total - int((used >= 0).sum())):
            done.append(f"dropped or set aside {unused:,}")
        trained = score.fits[0].ids if score.fits and score.fits[0].ids is not None else used[:0]
        if made_up := int((used < 0).sum()):
            done.append(f"made up {made_up:,}")
        elif copies := len(trained) - len(np.unique(trained)):
            done.append(f"copied {copies:,}")
        lines.append(f"The script {listed(done)}.")
    fitted = ""
    if score.fits and score.fits[0].ids is not None and not score.is_cross_validated:
        fitted = f" fitted on {len(score.fits[0].ids):,} rows and"
    model = score.model if score.fits else "The model"
    lines.append(f"{model} was{fitted} scored on {score.describe_rows()}, at {line_of(score.place, main)}.")
    if leaks := [leak for leak in found.leaks if leak.uses_outcome]:
        at = leaks[0].locations[0]
        file = main.file if Path(at.file).name == Path(main.file).name else at.file
        lines.append(f"The leak enters at {line_of(Place(file, at.cell, at.line or 0), main)}.")
    elif isinstance(found.blinding, Clear):
        lines.append("Shuffling the scored outcomes changed no prediction.")
    return tuple(lines)


def table_of_scores(first: Baseline, positive: object) -> Table:
    """Return each score with its line, model and rows. The folds of a mean, and most of a loop, are left out."""
    folds = folds_of_means(first.scores)
    main, rows, listed_at = first.score.evaluations[0].statement, list[list[str]](), list[Place]()
    for score in first.scores:
        is_audited = score is first.score
        if not is_audited and (
            score in folds or listed_at.count(score.place) >= _MAX_OF_A_LINE or len(rows) >= _MAX_SCORES
        ):
            continue
        reading: Reading | None = first.reading
        if not is_audited:
            reading = next(filter(None, (read(score, name, positive) for name in metrics_of(score))), None)
        if reading is not None:
            listed_at.append(score.place)
            value = f"{reading.metric.label} {number(reading.value)}{' (audited)' if is_audited else ''}"
            rows.append([line_of(score.place, main), score.model, score.describe_rows(), value])
    return Table(["Where", "Model", "Scored on", "Score"], rows)


def stale_outputs(shown: list[Shown]) -> tuple[str, ...]:
    sentences = [
        f"Cell {each.reading.score.evaluations[-1].statement.cell} stores {each.reading.metric.label} "
        f"{each.stored.text}, and a fresh run gives {each.stored.spell(each.reading.value)}."
        for each in shown
        if each.is_stale and each.stored is not None
    ]
    return tuple(dict.fromkeys(sentences))


def notices(first: Baseline, program: Program) -> tuple[str, ...]:
    seen = first.score.seen
    failures = [
        f"Passed over, since the score does not need it: {failure_text(each, program)}" for each in seen.failures
    ]
    if len(failures) > _MAX_FAILURES:
        failures[_MAX_FAILURES:] = [f"{counted(len(failures) - _MAX_FAILURES, 'more statement')} failed too."]
    return (*seen.notices, *failures)


def files_read(session: Session, first: Baseline) -> tuple[InputHash, ...]:
    """Return the hash of the script, and of each file of the author's that it read."""
    project, seen = session.project, first.score.seen
    paths = {session.original(path) for path in (*seen.files, *(each.path for each in seen.tables))}
    hashes = [hash_of("run", project.shown, read_bytes(project.script, "script"))]
    for path in sorted(each for each in paths - {project.script} if each.is_absolute() and each.is_file()):
        if path.is_relative_to(project.root):
            hashes.append(hash_of("read", project.name_of(path), read_bytes(path, "data")))
        else:
            hashes.append(hash_file("read", path))
    return tuple(hashes)
