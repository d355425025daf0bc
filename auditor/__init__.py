"""Rule on claims about machine-learning scores."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from auditor.errors import AuditorError, InputError
from auditor.version import VERSION as __version__

if TYPE_CHECKING:
    from auditor.api.audit import assert_passes, audit
    from auditor.api.curve import curve
    from auditor.api.guardrail import Guardrail
    from auditor.api.plan import plan
    from auditor.api.run import run
    from auditor.api.scan import scan
    from auditor.api.verify import verify
    from auditor.report.changes import changes
    from auditor.report.result import Audit, load

__all__ = [
    "Audit",
    "AuditorError",
    "Guardrail",
    "InputError",
    "__version__",
    "assert_passes",
    "audit",
    "changes",
    "curve",
    "load",
    "plan",
    "run",
    "scan",
    "verify",
]

# Imported on first use, so that `auditor --help` does not wait for scikit-learn.
_HOMES = {
    "Guardrail": "auditor.api.guardrail",
    "curve": "auditor.api.curve",
    "plan": "auditor.api.plan",
    "audit": "auditor.api.audit",
    "assert_passes": "auditor.api.audit",
    "verify": "auditor.api.verify",
    "changes": "auditor.report.changes",
    "Audit": "auditor.report.result",
    "load": "auditor.report.result",
    "run": "auditor.api.run",
    "scan": "auditor.api.scan",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'auditor' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
