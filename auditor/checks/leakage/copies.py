"""The finding for copied rows, which is `resampling` if they are all of the rarer class and `overlap` if not."""

from msgspec.structs import replace

from auditor.checks.leakage.flaw import Flaw
from auditor.evidence.lab import Lab
from auditor.evidence.twin_cost import twins_matter, twins_price
from auditor.evidence.twins import twins
from auditor.record import Finding, Status

_KINDS = {"exact": "exact copies of", "near": "near copies of", "interpolated": "made up between"}


def copies_finding(lab: Lab, flaw: Flaw) -> Finding:
    found, cost, has_test_rows = twins(lab), twins_price(lab), lab.case.split is not None
    assert found is not None
    summary = (
        f"{len(found.redundant):,} of the {found.scored_rows:,} {'test rows' if has_test_rows else 'rows'} are "
        f"{_KINDS[found.kind]} {'training' if has_test_rows and found.kind != 'interpolated' else 'other'} rows"
        f"{', all in the rarer class' if found.only_rarer_class else ''}. Chance would "
        f"give about {found.expected:,.0f}."
    )
    status: Status = "warn" if twins_matter(lab) else "note"
    is_plain_to_see = found.kind != "near" and found.share >= lab.policy.material_copies
    if is_plain_to_see and (has_test_rows or (cost is not None and cost.inflation > cost.reach)):
        status = "fail"
    finding = flaw.finding(lab, status, summary, cost)
    return replace(finding, figures=finding.figures | {"copies": len(found.redundant), "by_chance": found.expected})
