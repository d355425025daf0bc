"""What outcomes of two classes and of several share."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, tree

from auditor.errors import InputError
from auditor.privacy import common_levels
from auditor.stats.types import Array
from auditor.tasks.base import Learners, Task
from auditor.tasks.outcome import Outcome, label_key, label_text
from auditor.wording import counted, listed


class Classification(Task):
    has_classes = True
    no_skill = 0.5
    fold_scheme = "stratified"
    unit = "event"
    learners = Learners(
        tree.DecisionTreeClassifier, ensemble.RandomForestClassifier, ensemble.HistGradientBoostingClassifier
    )

    def strata(self, truth: Array) -> Array:
        return truth.astype(int)


def read_labels(values: "pd.Series[Any]", name: str, classes: tuple[Any, ...]) -> tuple[Array, dict[str, str]]:
    """Return each row's label as a key, and the table's spelling of each key."""
    keys = {value: label_key(value) for value in values.unique()}
    shown = {key: label_text(value) for value, key in reversed(keys.items())}
    if len(shown) == 1:
        raise InputError(
            f"Column '{name}' holds one class only ({listed_labels(values, shown)}). A score needs at least two."
        )
    if len(shown) > len(classes):
        raise InputError(
            f"Column '{name}' holds {len(shown):,} labels ({listed_labels(values, shown)}), but the model knows "
            f"only {listed(classes)}. Check --target, and mend any stray labels."
        )
    return values.map(keys).to_numpy(), shown


def listed_labels(values: "pd.Series[Any]", shown: dict[str, str]) -> str:
    """Return the common labels, and a count of the rest: a column that was named by mistake may hold anything."""
    labels = sorted(shown[key] for key in common_levels(values.map(label_key)))
    if len(labels) < len(shown):
        labels.append(counted(len(shown) - len(labels), "rare value"))
    return listed(labels)


def model_classes(model: Any, outcome: Outcome) -> list[Any]:
    """Return the classes in the order of the model's columns of probabilities."""
    return list(np.asarray(getattr(model, "classes_", sorted(outcome.classes))).tolist())


def last_classes(outcome: Outcome, previous: Array) -> tuple[Array, Array]:
    """Return each row's previous class, and how often each class follows that one."""
    classes = outcome.truth.astype(int)
    last = np.where(previous >= 0, classes[previous], np.bincount(classes).argmax())
    follows = np.ones((len(outcome.classes), len(outcome.classes)))
    np.add.at(follows, (last, classes), 1)
    return last, (follows / follows.sum(axis=1, keepdims=True))[last]
