"""Auditing a claim."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from auditor.api.disagreements import write_disagreements
from auditor.api.prepare import prepared, with_reviewers_scope
from auditor.api.record_builder import assemble
from auditor.checks.runner import refuse_unknown_checks, run_checks
from auditor.inputs.build import build_cases
from auditor.inputs.config.claim_file import read_claim_file
from auditor.inputs.config.claim_set import DroppedClaim
from auditor.inputs.config.options import parse_options
from auditor.inputs.config.policy_file import policy_for, read_policy, with_policy_columns
from auditor.inputs.files import is_path
from auditor.inputs.rivals import with_rivals
from auditor.refit.cache import Progress, RefitCache
from auditor.report.summary import plain_verdict


def audit(
    model: Any = None,
    data: Any = None,
    target: Any = None,
    *,
    claim_file: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Any:
    """Rule on a claimed score, and return the record. No report is written until its `save` is called.

    `model` is a fitted classifier or the path of one; `data` a data frame, an array or a file; `target`
    a column's name or the outcomes themselves. The other keywords are the options of `auditor audit`, such as
    `claim="auc=0.81"` and `test_size=0.2`. They override those of a claim file, whose path may stand in place of
    the model. `progress` is called with a label, the fits finished and the fits planned.

    A list of claims gives a list of records, which share their refits.

    Raises InputError, with the cause and the remedy, if the input cannot be used.
    """
    if claim_file is None and is_path(model) and Path(model).suffix.lower() == ".toml":
        claim_file, model = model, None
    given = {
        name: value for name, value in dict(options, model=model, data=data, target=target).items() if value is not None
    }
    return audit_options(given, claim_file, progress)


def audit_options(
    given: dict[str, Any], claim_file: Any, progress: Progress | None, dropped: tuple[DroppedClaim, ...] = ()
) -> Any:
    """Return what `audit` does. `dropped` holds the claim files that a gated branch took out of this run."""
    chosen = ({} if claim_file is None else read_claim_file(Path(claim_file), is_gated="gate" in given)) | given
    settings = parse_options(chosen)
    whole_policy, policy_hash = read_policy(settings.policy, settings.gate)
    refuse_unknown_checks(settings, whole_policy)
    policy = policy_for(whole_policy, settings, dropped)
    first, *others = build_cases(with_policy_columns(settings, policy))
    first = with_rivals(first)
    first = replace(first, inputs=(*first.inputs, *policy_hash), dropped_claims=dropped)
    first = with_reviewers_scope(first, policy)
    # Workers use one thread each, and the record must not depend on where a fit ran.
    with closing(RefitCache(first, policy, progress)) as refits, threadpool_limits(1):
        refits = prepared(refits, [case.claim for case in (first, *others)])
        caches = [refits, *(refits.for_claim(other.claim) for other in others)]
        records = [
            assemble(each, run_checks(each), [each.case.claim for each in caches], whole_policy) for each in caches
        ]
        if settings.disagreements is not None and records[0].estimate is not None:
            write_disagreements(refits, Path(settings.disagreements))
    return records[0] if isinstance(chosen.get("claim"), str) else records


def assert_passes(*arguments: Any, **options: Any) -> Any:
    """Audit a claim, as `audit` does, and raise AssertionError with the verdict unless it passes. For test suites."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    result = audit(*arguments, **options)
    if refused := [each for each in (result if isinstance(result, list) else [result]) if each.verdict != "pass"]:
        raise AssertionError("\n\n".join(map(plain_verdict, refused)))
    return result
