"""Running a script, and auditing the score that it gives."""

from collections.abc import Sequence
from typing import Any, Unpack, overload

from auditor.api.audit import audit_options
from auditor.api.keywords import FilePath, RunKeywords
from auditor.inputs.config.options import RUN_DOCS, refuse_unknown
from auditor.refit.cache import Progress
from auditor.report.result import Audit


@overload
def run(
    script: FilePath, *, claim: str | None = None, progress: Progress | None = None, **options: Unpack[RunKeywords]
) -> Audit: ...
@overload
def run(
    script: FilePath,
    *,
    claim: list[str] | tuple[str, ...],
    progress: Progress | None = None,
    **options: Unpack[RunKeywords],
) -> list[Audit]: ...
def run(
    script: FilePath,
    *,
    claim: str | Sequence[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[RunKeywords],
) -> Any:
    """Run a script or notebook in a scratch copy, test it for leaks by experiment, and rule on its score.

    Args:
        script: A Python file or a notebook. It runs with your rights, so read it first.
        claim: Such as "auc=0.81", or a list of claims. Without one, the file's last held-out score is audited.
        progress: Called with a label, the steps finished and the steps planned.
        **options: The options of `auditor run`, with underscores. `arguments=` lists the script's own.

    Returns:
        The record, as `audit` does; for a list of claims, a list of records.

    Raises:
        InputError: With the cause, if the script does not reach a score.
    """
    refuse_unknown(options, RUN_DOCS)
    given = {name: value for name, value in dict(options, claim=claim).items() if value is not None}
    return audit_options(given | {"run": script, "allow_run": True}, None, progress)
