"""statsmodels, whose fitted results are wrapped as scikit-learn estimators."""

import re
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from auditor.estimators.libraries.base import Library, Settings

_OUTCOME = "audited_outcome"
_OF_CLASSES, _OF_A_QUANTITY = ("Logit", "Probit", "MNLogit"), ("OLS", "GLM", "RLM", "Poisson", "NegativeBinomial")


class Statsmodels(Library):
    def as_estimator(self, model: Any) -> Any:
        """Results of another kind stay as they are, and get the checks that need no refit."""
        inner = getattr(model, "model", None)
        if (kind := type(inner).__name__) not in (*_OF_CLASSES, *_OF_A_QUANTITY):
            return model
        assert inner is not None
        family, names = inner.family if kind == "GLM" else None, list(inner.exog_names)
        wrapper = (
            StatsmodelsClassifier
            if kind in _OF_CLASSES or type(family).__name__ == "Binomial"
            else StatsmodelsRegressor
        )
        estimator = wrapper(kind, {"family": family} if family else {})
        if isinstance(formula := getattr(inner, "formula", None), str):
            estimator.terms, table = formula.partition("~")[2], inner.data.frame
            names = [
                name for name in table if re.search(rf"(?<![\w.]){re.escape(str(name))}(?![\w(])", estimator.terms)
            ]
        elif (at := inner.data.const_idx) is not None and np.ndim(at) == 0 and (inner.exog[:, at] == 1).all():
            estimator.constant_at = int(at)
            del names[at]
        if estimator.terms or isinstance(inner.data.orig_exog, pd.DataFrame):
            estimator.feature_names_in_ = np.array(names, object)
        estimator.n_features_in_ = len(names)
        return estimator.holding(model, np.arange(getattr(inner, "J", 2)))


class _Wrapper(BaseEstimator):  # type: ignore[misc]
    def __init__(self, kind: str, options: Settings, terms: str = "", constant_at: int | None = None) -> None:
        self.kind, self.options, self.terms, self.constant_at = kind, options, terms, constant_at

    def holding(self, results: Any, classes: Any) -> Self:
        self.results_ = results
        return self

    def fit(self, features: Any, labels: Any) -> Self:
        kind = getattr(import_module("statsmodels.api"), self.kind)
        if self.terms:
            table = features.assign(**{_OUTCOME: labels})
            namespace = import_module("patsy").EvalEnvironment([{"np": np, "numpy": np, "pd": pd}])
            model = kind.from_formula(f"{_OUTCOME} ~ {self.terms}", table, eval_env=namespace, **self.options)
        else:
            model = kind(labels, self._design(features), **self.options)
        return self.holding(model.fit(), np.unique(labels))

    def _design(self, features: Any) -> Any:
        if self.terms:
            return features
        values = np.asarray(features, float)
        return values if self.constant_at is None else np.insert(values, self.constant_at, 1, axis=1)

    def _values(self, features: Any) -> Any:
        return np.asarray(self.results_.predict(self._design(features)))


class StatsmodelsRegressor(RegressorMixin, _Wrapper):  # type: ignore[misc]
    def predict(self, features: Any) -> Any:
        return self._values(features)


class StatsmodelsClassifier(ClassifierMixin, _Wrapper):  # type: ignore[misc]
    def holding(self, results: Any, classes: Any) -> Self:
        self.classes_ = classes
        return super().holding(results, classes)

    def predict_proba(self, features: Any) -> Any:
        risks = self._values(features)
        return risks if risks.ndim == 2 else np.column_stack([1 - risks, risks])

    def predict(self, features: Any) -> Any:
        return self.classes_[self.predict_proba(features).argmax(axis=1)]
