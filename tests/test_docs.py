import runpy
from pathlib import Path

import msgspec

from auditor.inputs.options import DOCS, flag
from auditor.policy import Policy

DOCS_FOLDER = Path(__file__).parents[1] / "docs"


def test_the_checks_page_is_current():
    page = runpy.run_path(str(DOCS_FOLDER / "make_checks.py"))["page"]()
    assert (DOCS_FOLDER / "checks.md").read_text(encoding="utf-8") == page, "run: python docs/make_checks.py"


def test_every_option_and_threshold_is_documented():
    page = (DOCS_FOLDER / "options.md").read_text(encoding="utf-8")
    names = [*map(flag, DOCS), *msgspec.to_builtins(Policy())]
    assert [name for name in names if f"`{name}" not in page] == []
