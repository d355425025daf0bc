"""A forest's template tree, made quick to copy.

For each tree, a forest inspects its template's signature four times, which on a few hundred rows is a sixth of the fit.
"""

from copy import copy
from functools import cache
from typing import Any

from sklearn import ensemble

FORESTS = (
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
)


def use_quick_template(forest: Any) -> None:
    """Change the audit's own unfitted copy of a forest. The trees that it grows are the same."""
    tree: Any = type(forest.estimator)
    if tree.__module__.startswith("sklearn."):
        forest.estimator = _quick(tree)()


@cache
def _quick(tree: Any) -> Any:
    names = tuple(tree().get_params())

    def get_params(self: Any, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    return type(tree.__name__, (tree,), {"get_params": get_params, "__sklearn_clone__": copy, "__module__": __name__})
