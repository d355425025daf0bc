import runpy
from pathlib import Path

import msgspec

from auditor.cli.main import auditor as commands
from auditor.inputs.config.options import DOCS, flag
from auditor.policy import Policy

DOCS_FOLDER = Path(__file__).parents[1] / "docs"


def page(name):
    return (DOCS_FOLDER / name).read_text(encoding="utf-8")


def test_the_generated_pages_are_current(cli):
    assert page("checks.md") == runpy.run_path(str(DOCS_FOLDER / "make.py"))["page"](), "run: python docs/make.py"
    published, printed = (msgspec.json.decode(each) for each in (page("record.schema.json"), cli("schema")[1]))
    assert published == printed, "run: python docs/make.py"


def test_every_command_option_and_policy_key_is_documented():
    names = [*map(flag, DOCS.keys() - {"run", "arguments"}), *(f"auditor {name}" for name in commands.commands)]
    assert [name for name in names if f"`{name}" not in page("options.md")] == []
    assert [key for key in msgspec.to_builtins(Policy()) if f"`{key}`" not in page("policy.md")] == []
