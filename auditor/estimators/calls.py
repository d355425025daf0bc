"""Calls into the user's estimator. Only their failures are the model's; any other exception is a bug in auditor."""

import contextlib
import io
import logging
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from auditor.errors import RefitError, one_line
from auditor.stats.types import Array


def call_model(method: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Return what the estimator's method returns. Raises RefitError, with the estimator's own message, if it fails."""
    try:
        return method(*arguments, **keywords)
    except (MemoryError, RefitError):
        raise
    except Exception as error:
        raise RefitError(f"The model could not be refitted: {one_line(error)}.") from error


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Hide the warnings, the printing and the logging of a fit."""
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        # A forest applies every warning filter again for each tree, so leave it only one.
        warnings.resetwarnings()
        warnings.simplefilter("ignore")
        earlier = logging.root.manager.disable
        logging.disable(logging.WARNING)
        try:
            yield
        finally:
            logging.disable(earlier)


def take(features: Any, rows: Array) -> Any:
    if hasattr(features, "iloc"):
        return features.iloc[rows]
    return features[rows]


def own_copy(features: Any) -> Any:
    """A transformer may work in place, and the same rows are used again."""
    if isinstance(features, np.ndarray):
        return features.copy(order="K")  # the layout decides the last bit of a sum
    if hasattr(features, "copy"):
        return features.copy()
    return features
