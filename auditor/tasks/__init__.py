"""The kinds of outcome. Each reads its column, codes its predictions, and names its metrics, folds and baselines."""

from auditor.tasks.base import Task
from auditor.tasks.binary import Binary
from auditor.tasks.multiclass import Multiclass
from auditor.tasks.regression import Regression

__all__ = ["BINARY", "MULTICLASS", "REGRESSION", "TASKS", "Task"]

BINARY, MULTICLASS, REGRESSION = Binary(), Multiclass(), Regression()
TASKS: tuple[Task, ...] = (BINARY, MULTICLASS, REGRESSION)
