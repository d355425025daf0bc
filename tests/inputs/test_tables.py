import joblib
import numpy as np
import pandas as pd
import pytest
from cases import audit, logistic, numeric, parsed, split, status
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import auditor
from auditor import InputError
from auditor.examples.table import TARGET

SAVED_AS = {
    "byte-order mark and CRLF": lambda table: "\ufeff" + table.to_csv(index=False, lineterminator="\r\n"),
    "semicolons and decimal commas": lambda table: table.to_csv(index=False, sep=";", decimal=","),
    "tabs": lambda table: table.to_csv(index=False, sep="\t"),
    "title": lambda table: f"Patients, {TARGET}\n\n" + table.to_csv(index=False),
    "index column": lambda table: table.to_csv(),
    "empty rows": lambda table: table.to_csv(index=False).replace("\n", "\n,,,,,\n\n", 3),
    "headers respelled": lambda table: table.rename(columns=lambda name: f" {name.upper()} ").to_csv(index=False),
    "categories respelled": lambda table: table.assign(ward=" " + table.ward.str.lower()).to_csv(index=False),
    "columns reordered": lambda table: table[table.columns[::-1]].to_csv(index=False),
    "yes and no": lambda table: table.assign(**{TARGET: table[TARGET].map({0: "No", 1: "yes "})}).to_csv(index=False),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_result(folder, form):
    clean = auditor.audit("claim.toml", claim="brier=0.1")
    (folder / "patients.csv").write_bytes(SAVED_AS[form](pd.read_csv("patients.csv")).encode())
    record = auditor.audit("claim.toml", claim="brier=0.1")
    assert record.estimate == clean.estimate
    assert [each.figures for each in record.findings] == [each.figures for each in clean.findings]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace("ward", "wärd").encode("cp1252"), "--encoding"),
        (lambda text: text.replace("creatinine", "age").encode(), "more than one column named 'age'"),
        (lambda text: (text + "old,7,88,13,A,0\n").encode(), r"text among the numbers of column 'age' \(data row 401"),
        (lambda text: (text + ",7,88,13,A,0\n").encode(), "column 'age' has missing values"),
        (lambda text: (text + "60,7,88,13,A,0,9,9\n").encode(), "do not fit its header"),
        (lambda text: text.splitlines()[0].encode(), "no rows"),
        (lambda text: b"", "empty"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(folder, damage, message):
    (folder / "patients.csv").write_bytes(damage((folder / "patients.csv").read_text()))
    with pytest.raises(InputError, match=message):
        auditor.audit("claim.toml")


def test_rows_with_no_outcome_are_left_out_and_counted(folder):
    with (folder / "patients.csv").open("a") as file:
        file.write("60,7,88,13,A,\n" * 2)
    record = auditor.audit("claim.toml")
    assert record.subject.rows == 400
    assert "2 rows with no outcome" in record.notices[0]


def test_rows_are_addressed_by_position():
    X, y = numeric()
    model = logistic().fit(X, y)
    odd_index = audit(model, X.set_axis([7] * len(X)), y.set_axis(y.index[::-1]), "auc=0.8")
    assert odd_index.estimate == audit(model, X, y, "auc=0.8").estimate


def test_a_model_fitted_on_arrays_states_what_it_was_given():
    X, y = numeric()
    model = logistic().fit(X.to_numpy(), y.to_numpy())
    named = audit(model, X.assign(id=range(len(X)), y=y), "y", "auc=0.8", ignore="id")
    assert named.estimate == audit(model, X.to_numpy(), y.to_numpy(), "auc=0.8").estimate
    assert "age, length_of_stay" in named.notices[0]
    with pytest.raises(InputError, match="--columns"):
        audit(logistic().fit(X[:200].to_numpy(), y[:200]), X.assign(first=1.0)[["first", *X]], y, "auc=0.8")
    assert audit(model, X.assign(first=1.0)[["first", *X]], y, "auc=0.8", columns=list(X)).estimate == named.estimate


def test_indicator_columns_are_made_for_a_model_that_expects_them(folder):
    table = pd.read_csv("patients.csv")
    joblib.dump(logistic().fit(pd.get_dummies(table.drop(columns=TARGET)), table[TARGET]), "model.joblib")
    assert auditor.audit("claim.toml").finding("event-budget").figures["predictors"] == 4 + 7


def test_the_event_must_be_named_where_the_score_depends_on_it():
    X, y = numeric()
    X_train, X_test, y_train, y_test = split(X, y + 1)
    model = logistic().fit(X_train, y_train)
    claim = f"f1={f1_score(y_test, model.predict(X_test), pos_label=2):.3f}"
    with pytest.raises(InputError, match="--positive 1 or --positive 2"):
        audit(model, X_train, y_train, claim, test=(X_test, y_test))
    assert status(audit(model, X_train, y_train, claim, test=(X_test, y_test), positive=2), "reproduction") == "pass"
    other = audit(model, X_train, y_train, claim, test=(X_test, y_test), positive=1)
    assert "other class" in other.finding("reproduction").summary


def test_labels_that_the_model_does_not_know():
    X, y = numeric()
    model, words = logistic().fit(X, y), y.map({0: "well", 1: "ill"})
    with pytest.raises(InputError, match="ill and well, but the model predicts 0 and 1"):
        audit(model, X, words, "auc=0.8")
    with pytest.raises(InputError, match="swapped"):
        audit(model, X, words, "auc=0.8", positive="well")
    assert audit(model, X, words, "auc=0.8", positive="ill").estimate == audit(model, X, y, "auc=0.8").estimate


def test_data_that_already_holds_the_test_rows():
    X, y = numeric()
    X_train, X_test, y_train, y_test = split(X, y)
    model = logistic().fit(X_train, y_train)
    record = audit(model, X, y, f"accuracy={model.score(X_test, y_test):.3f}", test=(X_test, y_test))
    assert record.subject.rows == len(X)
    assert status(record, "reproduction") == "pass"
    assert "already holds" in record.notices[0]


def test_natural_duplicates_are_not_taken_for_that_mix_up():
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(300, 2)), rng.integers(2, size=300)
    model = LogisticRegression().fit(X[:240], y[:240])
    assert audit(model, X[:240], y[:240], "accuracy=0.5", test=(X[240:], y[240:])).subject.rows == 300


@pytest.mark.parametrize("cells", [("1,200.5", "3.5"), ("1.200,5", "3,5"), ("1 200.5", "3.5"), ("1\u202f200,5", "3,5")])
def test_thousands_separators(cells):
    table = parsed("a;y\n{};0\n{};1\n".format(*cells).encode(), "y")
    assert table.a.tolist() == [1200.5, 3.5]


def test_a_comma_that_may_mark_thousands_or_decimals_is_refused():
    with pytest.raises(InputError, match="thousands or decimals"):
        parsed(b"a;y\n1,200;0\n3,500;1\n", "y")
