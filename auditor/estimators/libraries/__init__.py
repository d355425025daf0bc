"""One adapter for each supported model library."""

from typing import Any

from auditor.estimators.libraries.base import Library
from auditor.estimators.libraries.catboost import CatBoost
from auditor.estimators.libraries.lightgbm import LightGBM
from auditor.estimators.libraries.xgboost import XGBoost

SCIKIT_LEARN = Library("sklearn")
LIBRARIES = {
    library.package: library
    for library in (XGBoost("xgboost"), LightGBM("lightgbm"), CatBoost("catboost"), Library("imblearn"))
}


def library_of(estimator: Any) -> Library:
    """Return the adapter for the estimator's class. An unknown class is taken to follow scikit-learn."""
    return LIBRARIES.get(type(estimator).__module__.partition(".")[0], SCIKIT_LEARN)
