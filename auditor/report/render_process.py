"""A process that draws the reports. It loads matplotlib and WeasyPrint while this one is still loading scikit-learn."""

import contextlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection

from auditor.errors import AuditorError
from auditor.record import Histogram
from auditor.report import formats


@contextlib.contextmanager
def warmed_up(names: Sequence[str]) -> Iterator[formats.Render]:
    """Give a stand-in for `formats.render`. Call this before anything has started a thread."""
    is_needed = {"html", "pdf"}.intersection(names) and "matplotlib" not in sys.modules
    if not is_needed or sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        yield formats.render
        return
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(theirs, ours, "pdf" in names))
    process.start()
    theirs.close()

    def render(content: formats.Content, name: str) -> bytes:
        if name not in ("html", "pdf"):
            return formats.render(content, name)
        try:
            ours.send((content, name))
            return ours.recv_bytes()
        except (OSError, EOFError):  # whatever stopped it will show itself here
            return formats.render(content, name)

    try:
        yield render
    finally:
        process.kill()
        process.join()
        ours.close()


def _serve(requests: Connection, other_end: Connection, needs_pdf: bool) -> None:
    other_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(Exception):
        from auditor.report import charts, html, pdf  # noqa: F401

        charts.draw(Histogram("", "", [0, 1], [1], []))
        with contextlib.suppress(AuditorError):
            if needs_pdf:
                pdf.render("<p>Fonts</p>", b"")
        while True:
            requests.send_bytes(formats.render(*requests.recv()))
