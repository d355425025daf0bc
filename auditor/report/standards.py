"""Which checks bear on the items of three published lists. An audit is evidence for an item, and no more."""

from dataclasses import dataclass

from auditor.record import Finding, Record

_LISTS = {
    "REFORMS checklist": [
        ("2e", "Results can be reproduced", "reproduction script"),
        ("3e", "Sample size and outcome counts", "event-budget test-size"),
        ("5b", "Choice of model type", "challengers"),
        ("5c", "Method of evaluation", "protocol declarations"),
        ("5d, 5e", "Model selection and tuning", "tuning"),
        ("5f", "Fair baselines", "no-skill rule versus"),
        ("6a", "Training rows only", "blinding preprocessing resampling selection"),
        ("6b", "Dependent or copied rows", "overlap groups time-order"),
        ("6c", "Legitimate columns", "target-proxy"),
        ("7b", "Uncertainty", "interval"),
    ],
    "Leakage types of Kapoor and Narayanan": [
        ("L1", "Test rows used to tune", "tuning"),
        ("L1.1", "No test set", "reproduction"),
        ("L1.2", "Preprocessing on all rows", "preprocessing resampling"),
        ("L1.3", "Selection on all rows", "selection"),
        ("L1.4", "Duplicates", "overlap"),
        ("L2", "Illegitimate columns", "target-proxy"),
        ("L3.1", "Leakage from the future", "time-order"),
        ("L3.2", "Dependent rows", "groups"),
        ("L3.3", "A biased test sample", "shift external"),
    ],
    "TRIPOD+AI": [
        ("7", "Data preparation", "preprocessing overlap"),
        ("8a", "Outcome and time horizon", "censoring"),
        ("9a", "Pre-selection of predictors", "selection"),
        ("9b", "When predictors were measured", "target-proxy"),
        ("10, 21", "Sample size and events", "event-budget test-size"),
        ("12a", "Partition of the data", "protocol groups time-order"),
        ("12c", "Tuning and internal validation", "tuning blinding"),
        ("12e", "Calibration and clinical utility", "calibration net-benefit"),
        ("13", "Class imbalance", "resampling"),
        ("15", "Output and thresholds", "operating-point"),
        ("16, 20c", "Training against evaluation data", "shift"),
        ("23a", "Performance, with intervals", "interval external"),
        ("14, 23a, 23b", "Fairness, subgroups and clusters", "subgroups"),
    ],
}


@dataclass(frozen=True)
class Item:
    code: str
    topic: str
    findings: list[Finding]


def items_answered(record: Record) -> dict[str, list[Item]]:
    return {
        name: [
            Item(code, topic, [finding for finding in record.findings if finding.check in checks.split()])
            for code, topic, checks in items
        ]
        for name, items in _LISTS.items()
    }
