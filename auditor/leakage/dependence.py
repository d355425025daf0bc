"""Rows that are not independent: a subject on both sides of a split, or training on the future."""

from dataclasses import replace

import numpy as np

from auditor.inputs.case import Case
from auditor.inputs.structure import Dependence
from auditor.leakage.base import Advice, Leak
from auditor.refit.cache import RefitCache
from auditor.refit.experiment import Experiment


def crossing_rows(case: Case, dependence: Dependence) -> int:
    """Return the scored rows, of the known splits, whose group or whose future is among their training rows."""
    groups, times = case.structure.groups, case.structure.times
    crossing: set[int] = set()
    for split in case.known_splits:
        if dependence == "groups" and groups is not None:
            crossing.update(split.test[np.isin(groups[split.test], groups[split.train])].tolist())
        elif dependence == "time-order" and times is not None and len(split.train):
            crossing.update(split.test[times[split.test] < times[split.train].max()].tolist())
    return len(crossing)


class DependentRows(Leak):
    """Every refit keeps to the case's groups and times, so these need no repair of their own."""

    check: Dependence

    def reintroduce(self, refits: RefitCache, experiment: Experiment) -> Experiment:
        return replace(experiment, ignores=experiment.ignores | {self.check})

    def spoils_test_rows(self, refits: RefitCache) -> bool:
        return crossing_rows(refits.case, self.check) > 0


class Groups(DependentRows):
    check = "groups"
    advice = Advice(
        flawed="with groups split across folds",
        repaired="with each group kept to one fold",
        remedy="Split by group, so that the model is scored only on groups that it has never met.",
        snippet="scores = cross_val_score(model, X, y, groups=subjects, cv=StratifiedGroupKFold(10))",
    )
    step = "Groups kept apart"

    def condition(self, refits: RefitCache, experiment: Experiment) -> str | None:
        structure = refits.case.structure
        if structure.groups is None:
            return None
        return f"each {str(structure.group_column).removeprefix('the ')} kept to one fold"


class TimeOrder(DependentRows):
    check = "time-order"
    advice = Advice(
        flawed="with rows shuffled across time",
        repaired="when only later rows are tested",
        remedy="Train on earlier rows and score on later ones, as the model will be used.",
        snippet="table = table.sort_values(time_column)\nscores = cross_val_score(model, X, y, cv=TimeSeriesSplit(10))",
    )
    step = "Tested on later rows only"

    def condition(self, refits: RefitCache, experiment: Experiment) -> str | None:
        if refits.case.structure.times is None:
            return None
        return "only later rows tested"


GROUPS, TIME_ORDER = Groups(), TimeOrder()
