import numpy as np
import pandas as pd
import pytest
from cases import audit, logistic, numeric

import auditor
from auditor.inputs.tables.table import read_table

X, y = numeric(60)
TABLE = X.assign(y=y)
WRITERS = {
    "Stata": lambda path: TABLE.to_stata(path, write_index=False),
    "old Stata": lambda path: TABLE.to_stata(path, write_index=False, version=114),
    "new Stata": lambda path: TABLE.to_stata(path, write_index=False, version=118),
    "SPSS": lambda path: pytest.importorskip("pyreadstat").write_sav(TABLE, str(path)),
    "Feather": lambda path: TABLE.to_feather(path),
    "JSON lines": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "UTF-16": lambda path: TABLE.to_csv(path, index=False, encoding="utf-16", sep="\t"),
    "R's row names": lambda path: TABLE.to_csv(path, index_label=False),
    "R's write.table": lambda path: TABLE.to_csv(path, index_label=False, sep=" ", quoting=2),
    "a total row": lambda path: pd.concat([TABLE, TABLE.sum().to_frame("Total").T]).to_csv(path),
    "an unlabelled total": lambda path: pd.concat([TABLE, TABLE.sum().to_frame().T]).to_csv(path, index=False),
    "a row of means": lambda path: pd.concat([TABLE, TABLE.mean().to_frame("Average").T]).to_csv(path),
}


def read(path, **options):
    return read_table(path, "y", "data", encoding="utf-8-sig", **options)


@pytest.mark.parametrize("name", WRITERS)
def test_each_form_gives_the_same_table(tmp_path, name):
    WRITERS[name](tmp_path / "table")
    np.testing.assert_allclose(read(tmp_path / "table").frame[list(TABLE)].to_numpy(float), TABLE)


def test_sas_transport(tmp_path):
    table = TABLE.set_axis([*"abcd", "y"], axis=1) + 1
    pytest.importorskip("pyreadstat").write_xport(table, str(tmp_path / "table"), file_format_version=5)
    np.testing.assert_allclose(read(tmp_path / "table").frame, table)


def test_a_header_with_a_line_break_and_marks_for_gaps(tmp_path):
    (tmp_path / "table").write_text('"blood\npressure",y\n.,1\n?,0\n-,1\n-1.5,0\n')
    frame = read(tmp_path / "table").frame
    np.testing.assert_array_equal(frame["blood\npressure"], [np.nan, np.nan, np.nan, -1.5])


@pytest.mark.parametrize(
    ("write", "name"),
    [(TABLE.to_pickle, "a pickle"), (TABLE.to_json, "a JSON document"), (TABLE.to_html, "HTML")],
)
def test_other_formats_are_refused_by_name(tmp_path, write, name):
    write(tmp_path / "table")
    with pytest.raises(auditor.InputError, match=name):
        read(tmp_path / "table")


def test_sheets_can_be_named_and_none_is_dropped_in_silence(tmp_path):
    days = pd.date_range("2024-01-01", periods=60)
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        TABLE.assign(day=days).to_excel(book, sheet_name="train", index=False)
        TABLE[:4].to_excel(book, sheet_name="extra", index=False)
    assert "not extra" in read(path).notices[0]
    assert read(path).frame["day"].tolist() == days.tolist()
    with pd.ExcelWriter(path) as book:
        TABLE[:40].to_excel(book, sheet_name="train", index=False)
        TABLE[40:].to_excel(book, sheet_name="test", index=False)
    model = logistic().fit(X[:40], y[:40])
    record = audit(model, path, "y", "accuracy=0.5", sheet="train", test_sheet="test", checks=["interval"])
    assert record.estimate.value == model.score(X[40:], y[40:])
