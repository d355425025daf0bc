"""Serving a model beside the expert's rule."""

import logging
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if

from auditor.errors import InputError
from auditor.inputs.expression import evaluate
from auditor.stats.types import Array

logger = logging.getLogger("auditor.guardrail")


class Guardrail(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives the model's predictions unchanged, and logs a warning for each row on which the rule disagrees.

    `model` is a classifier of two classes, which may be fitted already. The rule fires for `positive`, by default
    the second class. The log names the row by its index, and holds none of its values.
    """

    def __init__(self, model: Any, rule: str, positive: Any = None) -> None:
        self.model, self.rule, self.positive = model, rule, positive

    def fit(self, X: pd.DataFrame, y: Any, **options: Any) -> "Guardrail":
        self.model_ = clone(self.model).fit(X, y, **options)
        return self

    @property
    def _served(self) -> Any:
        return vars(self).get("model_", self.model)

    @property
    def classes_(self) -> Any:
        return self._served.classes_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self._served, "classes_")

    def predict(self, X: pd.DataFrame) -> Array:
        calls = np.asarray(self._served.predict(self._own_columns(X)))
        rule = evaluate(self.rule, pd.DataFrame(X).rename(columns=str), checks_levels=False)
        if (
            not rule.is_yes_no
            or len(self.classes_) != 2
            or (self.positive is not None and self.positive not in self.classes_)
        ):
            raise InputError(
                "A guardrail needs a rule that gives yes or no, and a model of two classes, one of them `positive`."
            )
        if self.positive is None:
            positive = self.classes_[1]
        else:
            positive = self.positive
        for at in np.flatnonzero((calls == positive) != rule.fires):
            row, fires = pd.DataFrame(X).index[int(at)], bool(rule.fires[at])
            details = {"row": row, "prediction": calls[at], "rule_fires": fires}
            logger.warning(
                "Row %r: the model says %s, but the rule %s.",
                row,
                calls[at],
                "fires" if fires else "does not fire",
                extra=details,
            )
        return calls

    @available_if(lambda self: hasattr(self._served, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: pd.DataFrame) -> Array:
        return np.asarray(self._served.predict_proba(self._own_columns(X)))

    def _own_columns(self, X: Any) -> Any:
        """The rule may read columns that the model does not."""
        names = getattr(self._served, "feature_names_in_", None)
        if names is not None and isinstance(X, pd.DataFrame):
            return X[list(names)]
        return X
