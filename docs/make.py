"""Write checks.md from the checks' docstrings, and the record's JSON Schema: python docs/make.py"""

import textwrap
from pathlib import Path

from auditor.checks.catalogue import CHECKS
from auditor.report.formats import record_schema

INTRODUCTION = """\
# Checks

`auditor explain CHECK` prints the same text. This page is written by `python docs/make.py`.
A [policy](policy.md) can change what blocks.

| Status | Meaning | Effect on the verdict |
|---|---|---|
| `fail` | Shown, and it matters: the number is materially wrong, or the scored outcomes reached the model | FAIL |
| `warn` | Too thin; likely but not shown; or a leak, though the honest figure is as good | INCONCLUSIVE |
| `note` | Worth knowing: a step that saw no outcomes, natural duplicates, or "not ruled out" | None |
| `pass` | Examined in full, and sound. A cap, unknown code or an error never gives one | None |
| `skipped` | Not run, with the reason | INCONCLUSIVE if the check is required, or broke |
"""


def page() -> str:
    blocks = []
    for check in CHECKS.values():
        blocks += [f"## `{check.name}`", check.question]
        blocks += [textwrap.fill(f"**{heading}.** {text}", 110) for heading, text in check.sections.items()]
    return INTRODUCTION + "\n" + "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("checks.md").write_text(page(), encoding="utf-8")
    Path(__file__).with_name("record.schema.json").write_bytes(record_schema())
