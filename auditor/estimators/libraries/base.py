"""What the audit needs to know of a library whose estimators differ from scikit-learn's own."""

from typing import Any

Settings = dict[str, Any]


class Library:
    """The defaults describe a library that follows scikit-learn's conventions in full."""

    is_boosting = False
    needs_clone = True  # False where `unfitted` works though `sklearn.base.clone` does not

    def __init__(self, package: str) -> None:
        self.package = package

    def unfitted(self, estimator: Any, settings: Settings, seed: int) -> Any:
        """Return a new estimator of the same class with these settings, that is quiet and uses one thread."""
        return type(estimator)(**settings)

    def rounds_kept(self, model: Any) -> int | None:
        """Return the round at which a booster stopped early, or None if it did not."""
        return None

    def stopping_options(self, patience: int) -> Settings:
        """Return the keywords of `fit` that, beside `eval_set`, make a booster stop early and quietly."""
        return {"verbose": False}

    def has_nested_rounds(self, model: Any) -> bool:
        """Return whether a model of fewer `n_estimators` is the beginning of one of more."""
        return False

    def first_rounds(self, rounds: int) -> Settings:
        """Return the keywords of `predict` that use only the first rounds."""
        raise NotImplementedError
