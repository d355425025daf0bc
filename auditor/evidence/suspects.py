"""Trying a column that looks like a subject or a date as one, to see whether the score survives."""

from dataclasses import replace
from math import sqrt

import numpy as np

from auditor.errors import RefitError
from auditor.evidence.comparison import fold_reach
from auditor.evidence.lab import Lab
from auditor.evidence.lookalikes import group_lookalikes, outcome_within_share, time_lookalikes
from auditor.evidence.run import Run
from auditor.evidence.variant import Variant
from auditor.inputs.case import Case
from auditor.inputs.structure import Structure, Suspect, Tie
from auditor.leakage.dependence import crossing_rows
from auditor.stats.types import Array

MAX_TRIED, _FOLDS = 3, 5
# A collapse takes away at least this share of the model's lead over no skill.
_MIN_SHARE_OF_LEAD = 0.1
# Fewer groups than this are sites or categories, which may differ in their outcome without being repeats.
_MIN_SUBJECTS, _MAX_WITHIN_SHARE = 20, 0.3


def with_suspects_tried(lab: Lab, tie: Tie, *, may_adopt: bool) -> Case:
    """Return the case with what each column showed. With `may_adopt`, one that matters becomes its groups or times."""
    case = lab.case
    # A column with one row for each value keeps nothing apart, so naming it settles nothing.
    is_named = tie in case.structure.ties and (tie != "groups" or case.units() < case.rows)
    if is_named or case.stored is not None:
        return case
    lookalikes = group_lookalikes(case) if tie == "groups" else time_lookalikes(case)
    suspects = [
        _try(lab, tie, name, codes) if place < MAX_TRIED else Suspect(tie, name, "too many others came first")
        for place, (name, codes) in enumerate(lookalikes.items())
    ]
    if not suspects:
        return case
    case = replace(case, suspects=(*case.suspects, *suspects))
    worst = min((each for each in suspects if each.has_collapsed), key=lambda each: each.kept_apart, default=None)
    if worst is None and tie == "groups":
        worst = next((each for each in suspects if _repeats_outcomes(case, each, lookalikes[each.column])), None)
    if worst is None or not may_adopt:
        return case
    codes = lookalikes[worst.column]
    assert codes is not None
    structure = _with(case.structure, tie, worst.column, codes)
    return replace(case, structure=replace(structure, suspected=structure.suspected | {tie}))


def _repeats_outcomes(case: Case, suspect: Suspect, groups: Array | None) -> bool:
    """Say whether these groups' rows share their outcome, so that counting rows would make the interval too narrow."""
    if suspect.why_not_tried or groups is None or groups.max() < _MIN_SUBJECTS:
        return False
    return outcome_within_share(case, groups) < _MAX_WITHIN_SHARE


def _with(structure: Structure, tie: Tie, name: str, codes: Array) -> Structure:
    if tie == "groups":
        return replace(structure, group_column=name, groups=codes)
    return replace(structure, time_column=name, times=codes)


def _try(lab: Lab, tie: Tie, name: str, codes: Array | None) -> Suspect:
    case, policy, metric = lab.case, lab.policy, lab.case.outcome.task.skill
    if codes is None:
        return Suspect(tie, name, "it has gaps, or its dates can be read in two ways")
    if not case.can_refit:
        return Suspect(tie, name, "the model cannot be refitted")
    if case.split is not None and not crossing_rows(
        replace(case, structure=_with(case.structure, tie, name, codes)), tie
    ):
        return Suspect(tie, name, is_respected=True)

    splits = lab.folds.with_repeats(1).splits(case, _with(case.structure, tie, name, codes))[0]
    if not all(case.outcome.is_scorable(split.train) for split in splits):
        return Suspect(tie, name, "some folds would have only one class to learn from")

    def run(values: Array) -> Run:
        trial = lab.on(replace(case, structure=_with(case.structure, tie, name, values)), f"Trying {name}")
        return trial.run(Variant(tuning="winner"), replace(lab.folds, count=min(_FOLDS, lab.folds.count), repeats=1))

    try:
        # The control has folds of the same sizes, so that training on fewer rows is not taken for a collapse.
        runs = run(np.random.default_rng(case.options.seed).permutation(codes)), run(codes)
    except RefitError:
        return Suspect(tie, name, "the model could not be refitted on such folds")
    mixed, kept_apart = (each.score(metric) for each in runs)
    # Real groups make folds differ too, but that is part of the collapse. Only the control's spread is noise.
    noise = sqrt(2) * fold_reach(runs[0].fold_scores(metric), len(runs[0].repeats[0]), policy.confidence)
    lead = mixed - case.outcome.task.no_skill
    least = max(policy.material_gap, _MIN_SHARE_OF_LEAD * lead, noise / 2 if tie == "groups" else noise)
    return Suspect(tie, name, mixed=mixed, kept_apart=kept_apart, has_collapsed=lead > 0 and mixed - kept_apart > least)
