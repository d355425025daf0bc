"""Optuna's search, which keeps its trials in a study."""

from typing import Any

from auditor.estimators.libraries.base import Library, Settings


class Optuna(Library):
    def unfitted(self, estimator: Any, settings: Settings, seed: int) -> Any:
        # The author's study remembers trials on every row, and a time limit would make the audit unrepeatable.
        trials = len(estimator.trials_) if hasattr(estimator, "study_") else settings["n_trials"]
        return type(estimator)(**(settings | {"study": None, "timeout": None, "callbacks": None, "n_trials": trials}))

    def tried_settings(self, search: Any) -> list[Settings]:
        return [trial.params for trial in search.trials_]
