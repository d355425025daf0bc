"""The PDF, printed from the HTML by WeasyPrint."""

import contextlib
import io

from auditor.errors import MissingPangoError


def render(page: str) -> bytes:
    try:
        # Without Pango the import prints its own advice to standard output, then raises.
        with contextlib.redirect_stdout(io.StringIO()):
            from weasyprint import HTML
            from weasyprint.urls import URLFetcher
    except OSError:
        raise MissingPangoError(
            "The PDF needs the Pango library. Install it (Debian or Ubuntu: apt install libpango-1.0-0 "
            "libpangoft2-1.0-0 libharfbuzz-subset0; macOS: brew install pango; conda: conda install -c conda-forge "
            "pango), then run auditor render on the JSON record."
        ) from None
    # The default fetcher would read local files and the network.
    document: bytes = HTML(string=page, url_fetcher=URLFetcher(allowed_protocols={"data"})).write_pdf()
    return document
