"""Loading a model from a joblib, pickle or skops file, or from an MLflow folder that holds one."""

import io
import re
import sys
import warnings
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from joblib.numpy_pickle import NumpyUnpickler
from joblib.numpy_pickle_utils import _validate_fileobject_and_memmap as decompressed

from auditor.errors import InputError, one_line
from auditor.inputs import limits
from auditor.inputs.models import allow_list, safe_substitutes
from auditor.inputs.models.versions import refuse_other_version

_TEXT, _FIRST_BYTES = re.compile(rb"[^\x00-\x08\x80][^\x00-\x08]*"), 512
_OLDEST_PICKLE = re.compile(rb"(?s)(c[\w.]+\n[\w.]+\n|\().*\.")


class _Unpickler(NumpyUnpickler):  # type: ignore[misc]
    trust: bool
    own_code: ModuleType | None

    def find_class(self, module: str, name: str) -> Any:
        if not self.trust:
            return allow_list.resolve(module, name)
        if self.own_code is not None and module in ("__main__", "__mp_main__") and hasattr(self.own_code, name):
            return getattr(self.own_code, name)
        return super().find_class(module, name)


def import_own_code(path: Path | None, *, trust: bool) -> ModuleType | None:
    if path is None:
        return None
    if not trust:
        raise InputError(f"--module runs {path}. If you trust its author, add --trust.")
    # On the path, and not loaded by hand, so that workers can import it too.
    sys.path.append(str(path.resolve().parent))
    try:
        return import_module(path.name.removesuffix(".py"))
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import {path}: {one_line(error)}. Give a Python file that can be imported.") from None


def load_model(path: Path, content: bytes, *, trust: bool, own_code: ModuleType | None = None) -> Any:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            if content.startswith(limits.ZIP):
                model = _from_skops(path, content, trust=trust)
            else:
                model = _unpickle(path, content, trust=trust, own_code=own_code)
        except (InputError, MemoryError):
            raise
        except Exception as error:
            if _TEXT.fullmatch(content[:_FIRST_BYTES]) and not _OLDEST_PICKLE.fullmatch(content):
                # The error would quote the file, which may be a table. Only the oldest pickles are text.
                raise InputError(f"{path} is a text file, and no model. Are --model and --data swapped?") from None
            # Another version explains a failure better than the failure does.
            refuse_other_version(path, content, caught, has_failed=True)
            raise InputError(_refusal(path, error)) from None
    refuse_other_version(path, content, caught, has_failed=False)
    return model


def _unpickle(path: Path, content: bytes, *, trust: bool, own_code: ModuleType | None) -> Any:
    # joblib unpacks its own formats, such as zlib, and passes any other stream through.
    with decompressed(limits.unpacking(content) or io.BytesIO(content), "", None) as (stream, _):
        limits.refuse_large_stream(stream, path)
        stream.seek(0)
        unpickler = _Unpickler("", stream, ensure_native_byte_order=True)
        unpickler.trust, unpickler.own_code = trust, own_code
        return unpickler.load()


def _from_skops(path: Path, content: bytes, *, trust: bool) -> Any:
    limits.refuse_large_archive(content, path)
    skops = import_module("skops.io")
    untrusted = skops.get_untrusted_types(data=content)
    for module, _, name in (each.rpartition(".") for each in ([] if trust else untrusted)):
        if safe_substitutes.find(module, name):  # skops would load the real thing
            raise allow_list.NotAllowedError(f"{module}.{name}")
        allow_list.resolve(module, name)
    return skops.loads(content, trusted=untrusted)


def _refusal(path: Path, error: Exception) -> str:
    own_code = "name the Python file that defines it with --module FILE"
    if isinstance(error, allow_list.NotAllowedError):
        return (
            f"{path} names {error}, which is not on the allow-list, and loading it would run that code. "
            f"If you trust the file's author, add --trust{f' and {own_code}' if '__main__' in str(error) else ''}."
        )
    if isinstance(error, ModuleNotFoundError):
        return f"{path} needs the module {error.name}. Install it, or if it is the author's own, {own_code}."
    if isinstance(error, AttributeError) and "__main__" in str(error):
        name = re.findall(r"attribute '([\w.]+)'", str(error)) or ["code"]
        return f"{path} needs {name[0]} from the script that saved it. Please {own_code}."
    return f"Cannot load {path} as a joblib, pickle or skops file: {one_line(error)}. Save the model with joblib.dump."
