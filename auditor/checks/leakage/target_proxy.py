from msgspec.structs import replace

from auditor.checks.leakage.flaw import Flaw
from auditor.evidence.flaws import honest_variant, price, without_proxies
from auditor.evidence.lab import Lab
from auditor.evidence.proxies import Proxy, is_sorted_by_outcome, proxies
from auditor.inputs.case import Case
from auditor.policy import Policy
from auditor.record import Finding
from auditor.wording import listed, number

_WAYS = {
    "value": "Column {} all but gives the outcome away",
    "missingness": "Whether column {} is empty all but gives the outcome away",
    "one value": "Column {} departs from its usual value only in one class",
    "identifier": "Column {} is a row number or an id, yet it predicts the outcome",
}
_STRONG = 0.9


def check(case: Case, lab: Lab, policy: Policy) -> Finding:
    """Does one column give the outcome away?

    What it checks:
        It scores each of the model's columns alone. A column warns if it reaches an AUC of 0.98 (0.94 with ten
        values or fewer) and far outdoes all the others; if its being empty, or unusual, marks one class; or if it
        is an id that predicts the outcome. The honest estimate then leaves it out. A merely strong predictor,
        and a file sorted by outcome, are only noted.
    Why it matters:
        A column that is filled in after the outcome, or computed from it, makes any model look excellent, and
        will not be there when a prediction is needed.
    How to fix it:
        Find out when the column is recorded. Drop it if that is after the moment of prediction. If it is
        legitimate, waive this check in the policy, and the estimate keeps the column.
    What it cannot see:
        A weak proxy, or one spread over several columns. No statistic can tell when a column was recorded, so
        this check never fails a claim.
    References:
        Kaufman, Rosset and Perlich (2012), Leakage in data mining: formulation, detection, and avoidance.
    """
    result = proxies(lab)
    if result.found:
        names = listed(proxy.column for proxy in result.found)
        remedy = f"Confirm that {names} is known before the outcome. If it is not, drop it and score the model again."
        flaw = Flaw("target-proxy", flawed=f"with {names}", repaired="without", remedy=remedy)
        summary = " ".join(
            f"{_WAYS[each.way].replace('{}', each.column)} ({_alone(case, each)})." for each in result.found[:3]
        )
        others = (
            [f"The best other column, {result.strongest.column}, has {_alone(case, result.strongest)}."]
            if result.strongest
            else []
        )
        cost = price(lab, "target-proxy", without_proxies(lab, honest_variant(lab))) if case.model.can_refit else None
        finding = flaw.finding(lab, "warn", summary, cost, others)
        return replace(finding, figures=finding.figures | {"strength": result.found[0].strength})
    summary, is_notable = "No column gives the outcome away.", is_sorted_by_outcome(case)
    if result.strongest is not None:
        summary += f" The strongest is {result.strongest.column} ({_alone(case, result.strongest)})."
        is_notable |= result.strongest.strength >= _STRONG
    if is_sorted_by_outcome(case):
        summary += " The file is sorted by outcome, so any split of it must be shuffled or stratified."
    return Finding(status="note" if is_notable else "pass", summary=summary, basis="measured")


def _alone(case: Case, proxy: Proxy) -> str:
    measure = "rank correlation" if case.outcome.task == "regression" else "AUC"
    return f"{measure} {number(proxy.strength)} alone"
