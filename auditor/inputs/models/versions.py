"""Refusing a model that another library version saved. It may predict differently, with no error."""

import contextlib
import io
import re
import warnings
from pathlib import Path

import sklearn
from joblib.numpy_pickle_utils import _validate_fileobject_and_memmap as decompressed
from sklearn.exceptions import InconsistentVersionWarning

from auditor.errors import InputError

_BYTES_TO_SEARCH = 2**28
_SKLEARN = rb"(?s)_sklearn_version.{1,12}?(\d+\.\d+\.?\w*)"
_XGBOOST = rb"(?s)version\[#L\x00{7}\x03i(.)i(.)i(.)"


def refuse_other_version(
    path: Path, content: bytes, caught: list[warnings.WarningMessage], *, has_failed: bool
) -> None:
    messages = [warning.message for warning in caught]
    saved = [str(each.original_sklearn_version) for each in messages if isinstance(each, InconsistentVersionWarning)]
    if has_failed and not saved:  # a tree can fail to load before any estimator has told its version
        saved = [found.decode() for found in re.findall(_SKLEARN, _unpacked(content))]
    for version in saved:
        if version.split(".")[:2] != sklearn.__version__.split(".")[:2]:
            raise _refusal(path, "scikit-learn", version)
    if any("older version of XGBoost" in " ".join(str(each).split()) for each in messages):
        found = re.search(_XGBOOST, _unpacked(content))
        raise _refusal(path, "xgboost", ".".join(str(part[0]) for part in found.groups()) if found else None)


def _unpacked(content: bytes) -> bytes:
    with contextlib.suppress(Exception), decompressed(io.BytesIO(content), "", None) as (stream, _):
        return bytes(stream.read(_BYTES_TO_SEARCH))
    return content


def _refusal(path: Path, package: str, version: str | None) -> InputError:
    if version:
        wanted = f"{package}=={version}"
    else:
        wanted = f"the {package} that trained it"
    return InputError(
        f"{path} was saved by {package} {version or 'of another version'}, and the one installed may score it "
        f"differently. Install {wanted} and run the audit again."
    )
