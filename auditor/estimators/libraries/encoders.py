"""category_encoders and feature-engine, which tell a column of categories by its dtype."""

from collections.abc import Sequence
from typing import Any

from auditor.estimators.libraries.base import ColumnType, Dtype, Library


class CategoryEncoders(Library):
    def column_types(self, step: Any, names: Sequence[str]) -> dict[str, ColumnType]:
        # Most of its encoders number the levels first, and keep them there.
        mappings = getattr(getattr(step, "ordinal_encoder", None) or step, "mapping", None) or []
        if isinstance(mappings, dict):
            mappings = [{"col": name, "mapping": each} for name, each in mappings.items()]
        return {str(each["col"]): ColumnType.of(dict(each["mapping"].T.items())) for each in mappings}


class FeatureEngine(Library):
    def column_types(self, step: Any, names: Sequence[str]) -> dict[str, ColumnType]:
        if type(step).__name__ == "CategoricalImputer" and not step.ignore_format:
            return dict.fromkeys(getattr(step, "variables_", ()), ColumnType(dtype="object"))
        kept = getattr(step, "encoder_dict_", {})
        dtype: Dtype = None if getattr(step, "ignore_format", True) else "object"
        return {name: ColumnType.of(levels, dtype) for name, levels in kept.items()}
