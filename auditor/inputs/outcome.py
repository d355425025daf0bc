"""The outcome: its labels matched to the model's, and the event settled once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.inputs.names import fold
from auditor.inputs.privacy import common_levels
from auditor.stats.metrics import Metric, Task
from auditor.stats.types import Array
from auditor.wording import counted, listed

UNNAMED_OUTCOME = "outcome"
_YES, _NO = {"1", "true", "yes", "y", "positive", "pos"}, {"0", "-1", "false", "no", "n", "negative", "neg"}


@dataclass(frozen=True)
class Outcome:
    """With two classes the event comes second, so that `truth` indexes `classes` for any task but regression."""

    name: str
    task: Task
    labels: Array  # as the model spells them
    truth: Array  # True for the event; the class's position; or the quantity
    classes: tuple[Any, ...] = ()  # as the model spells them
    class_names: tuple[str, ...] = ()  # as the table spells them
    notices: tuple[str, ...] = ()
    weights: Array | None = None
    threshold: float | None = None
    is_usual_event: bool = True  # 1, yes or true, or else the rarer class

    @property
    def positive(self) -> Any:
        return self.classes[1]

    def at(self, rows: Array) -> "Outcome":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, labels=self.labels[rows], truth=self.truth[rows], weights=weights)

    def rarer_count(self, rows: Array | slice = slice(None)) -> int:
        """Return the rows of the rarest class that the table holds; for a quantity, every row counts."""
        if self.task == "regression":
            return len(self.truth[rows])
        return int(
            np.bincount(self.truth[rows], minlength=len(self.classes))[
                np.bincount(self.truth, minlength=len(self.classes)) > 0
            ].min()
        )

    def is_event(self, label: Any) -> bool | None:
        """Say whether a label, in the table's spelling or the model's, is the event. None if it is neither class."""
        for spelling in (self.class_names, self.classes):
            if label_key(label) in (keys := [label_key(each) for each in spelling]):
                return keys.index(label_key(label)) == 1
        return None

    def is_scorable(self, rows: Array) -> bool:
        return len(np.unique(self.truth[rows])) > 1


def read_outcome(
    values: "pd.Series[Any]", task: Task, classes: tuple[Any, ...], positive: Any, metric: Metric
) -> Outcome:
    name = UNNAMED_OUTCOME if values.name is None else str(values.name)
    if positive is not None and task != "binary":
        raise InputError("--positive applies only to a model of two classes. Leave it out.")
    if task == "regression":
        return _quantity(values, name)
    spellings = {value: label_key(value) for value in values.unique()}
    shown = {key: _shown(value) for value, key in reversed(spellings.items())}
    if len(shown) == 1:
        raise InputError(
            f"Column '{name}' holds one class only ({listed(shown.values())}). A score needs at least two."
        )
    if len(shown) > len(classes):
        raise InputError(
            f"Column '{name}' holds {len(shown):,} labels ({_listed_labels(values, shown)}), but the model knows "
            f"only {listed(classes)}. Check --target, and mend any stray labels."
        )
    keys = values.map(spellings).to_numpy()
    if task == "multiclass":
        return _several_classes(keys, shown, classes, name, _listed_labels(values, shown))
    stated = None if positive is None else label_key(positive)
    to_class, notices = _match(shown, classes, stated, name)
    usual = _yes_among(list(shown)) or _usual_event_of_model(to_class)
    rarer = min(sorted(shown, reverse=True), key=lambda key: int((keys == key).sum()))
    if stated is not None:
        event = _stated_event(stated, to_class, shown, name)
    elif usual is not None:
        event = usual
    elif metric.depends_on_positive:
        raise InputError(
            f"The {metric.label} depends on which label of '{name}' is the event. "
            f"Say which: --positive {' or --positive '.join(sorted(shown.values()))}."
        )
    else:
        event = rarer
    (other,) = shown.keys() - {event}
    truth, ordered = np.asarray(keys == event), (to_class[other], to_class[event])
    return Outcome(
        name,
        task,
        np.array(ordered)[truth.astype(int)],
        truth,
        ordered,
        (shown[other], shown[event]),
        notices,
        is_usual_event=event == (usual or rarer),
    )


def _quantity(values: "pd.Series[Any]", name: str) -> Outcome:
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if not np.isfinite(numbers).all():
        row = int(np.isfinite(numbers).argmin()) + 1
        raise InputError(
            f"The model predicts a quantity, but column '{name}' holds no number in data row {row}. Check --target."
        )
    if np.ptp(numbers) == 0:
        raise InputError(f"Column '{name}' holds one value only. A score needs it to vary.")
    return Outcome(name, "regression", numbers, numbers)


def _several_classes(keys: Array, shown: dict[str, str], classes: tuple[Any, ...], name: str, labels: str) -> Outcome:
    positions, notices = {label_key(label): position for position, label in enumerate(classes)}, []
    if not shown.keys() <= positions.keys():
        if len(shown) != len(classes) or classes != tuple(range(len(classes))) or shown.keys() & positions.keys():
            raise InputError(
                f"Column '{name}' holds {labels}, but the model predicts {listed(classes)}. "
                "Give the table the model's labels."
            )
        positions = {key: position for position, key in enumerate(sorted(shown, key=shown.__getitem__))}
        notices = [
            f"The labels were numbered from 0 in sorted order, as LabelEncoder does: {listed(sorted(shown.values()))}."
        ]
    truth = np.asarray(pd.Series(keys).map(positions), dtype=int)
    names = tuple(shown.get(key, str(classes[position])) for key, position in positions.items())
    return Outcome(name, "multiclass", np.array(classes)[truth], truth, classes, names, tuple(notices))


def _listed_labels(values: "pd.Series[Any]", shown: dict[str, str]) -> str:
    """A column that was named by mistake may hold anything, so only its common values are listed."""
    common = sorted(shown[key] for key in common_levels(values.map(label_key)))
    rare = [counted(len(shown) - len(common), "rare value")] if len(common) < len(shown) else []
    return listed([*common, *rare])


def _shown(label: Any) -> str:
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label).strip()


def label_key(label: Any) -> str:
    """Return one spelling for labels that mean the same, such as 1, 1.0 and ' 1'."""
    try:
        return _shown(float(fold(label)))
    except ValueError:
        return fold(label)


def _yes_among(keys: list[str]) -> str | None:
    first, second = keys
    return first if first in _YES and second in _NO else second if second in _YES and first in _NO else None


def _usual_event_of_model(to_class: dict[str, Any]) -> str | None:
    yes = _yes_among([label_key(label) for label in to_class.values()])
    return next((key for key, label in to_class.items() if label_key(label) == yes), None)


def _match(
    shown: dict[str, str], classes: tuple[Any, ...], stated: str | None, name: str
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Return the model's class for each of the table's labels, and what was assumed."""
    known = {label_key(label): label for label in classes}
    if known.keys() == shown.keys():
        return known, ()
    model_yes = _yes_among(list(known)) if len(known) == 2 else None
    table_yes = _yes_among(list(shown)) or (stated if stated in shown else None)
    if model_yes is None or table_yes is None:
        remedy = (
            "Give the table the model's labels."
            if model_yes is None
            else f"Name the label that the model calls {known[model_yes]} with --positive LABEL."
        )
        raise InputError(
            f"Column '{name}' holds {listed(sorted(shown.values()))}, but the model "
            f"predicts {listed(classes)}. {remedy}"
        )
    ((table_no,), (model_no,)) = shown.keys() - {table_yes}, known.keys() - {model_yes}
    notice = f"The label {shown[table_yes]} was read as the model's {known[model_yes]}, "
    notice += f"and {shown[table_no]} as its {known[model_no]}."
    return {table_yes: known[model_yes], table_no: known[model_no]}, (notice,)


def _stated_event(stated: str, to_class: dict[str, Any], shown: dict[str, str], name: str) -> str:
    spellings = {label_key(label): key for key, label in to_class.items()} | {key: key for key in shown}
    if stated not in spellings:
        raise InputError(f"--positive must be a label of column '{name}': {' or '.join(sorted(shown.values()))}.")
    return spellings[stated]


def read_weights(values: "pd.Series[Any]") -> Array:
    weights = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError(f"--weights needs a number of 0 or more in every row of column '{values.name}'.")
    return np.asarray(weights)
