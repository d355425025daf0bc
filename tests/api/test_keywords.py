import inspect
from typing import get_type_hints

import pytest

import auditor
from auditor.inputs.config.curve_options import CURVE_DOCS
from auditor.inputs.config.options import DOCS, docs_of
from auditor.inputs.config.plan_options import PlanOptions


@pytest.mark.parametrize(
    ("name", "docs"), [("audit", DOCS), ("assert_passes", DOCS), ("curve", CURVE_DOCS), ("plan", docs_of(PlanOptions))]
)
def test_the_typed_keywords_are_the_commands_options(name, docs):
    function = getattr(auditor, name)
    (keywords,) = get_type_hints(function)["options"].__args__
    typed = {*inspect.signature(function).parameters, *get_type_hints(keywords)}
    assert typed - {"options", "claim_file", "progress", "on_point"} == docs.keys()
