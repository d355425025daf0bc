"""Results as JSON and numpy arrays, which any version of either side can read without running code."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np


def save(value: Any, stem: Path) -> None:
    arrays: dict[str, Any] = {}

    def encode(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if isinstance(item, bytes):
            item = np.frombuffer(item, np.uint8)
        if not isinstance(item, np.ndarray):
            return str(item)
        name = str(len(arrays))
        arrays[name] = item.astype(str) if item.dtype.kind == "O" else item
        return {"$array": name}

    stem.with_suffix(".json").write_text(json.dumps(value, default=encode), encoding="utf-8")
    np.savez(stem.with_suffix(".npz"), **arrays)


def load(stem: Path) -> Any:
    with np.load(stem.with_suffix(".npz"), allow_pickle=False) as arrays:
        text = stem.with_suffix(".json").read_text(encoding="utf-8")
        return json.loads(text, object_hook=lambda item: arrays[item["$array"]] if "$array" in item else item)
