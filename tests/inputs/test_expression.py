import numpy as np
import pandas as pd
import pytest
from numpy import nan

from auditor import InputError
from auditor.inputs.expression import evaluate

TABLE = pd.DataFrame(
    {
        "age": [70, 50, 65, nan],
        "blood sugar": [8.0, 9, 5, 5],
        "class": ["A", "b ", None, "and"],
        "smokes": [True, False, True, False],
    }
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("age > 60 and `blood sugar` > 7", [1, 0, 0, 0]),
        ('AGE > 60 OR "blood sugar" >= 9', [1, 1, 1, nan]),
        ("age > 60 & smokes | age < 55", [1, 1, 1, nan]),
        ("not 60 < age <= 65", [1, 1, 0, nan]),
        ("class in ('a', 'B')", [1, 1, nan, 0]),
        ("class not in ['and']", [1, 1, nan, 0]),
        ("class = 'A' or class is missing", [1, 0, 1, 0]),
        ("age in (50, 65) and age is not missing", [0, 1, 1, 0]),
        ("missing(age)", [0, 0, 0, 1]),
        ("(age > 60) + 2 * smokes", [3, 0, 3, nan]),
        ("max(age / 1e1, blood_sugar) ^ 2 - abs(-1)", [63, 80, 41.25, nan]),
        ("smokes == true", [1, 0, 1, 0]),
        ("1 / (age - 50)", [0.05, nan, 1 / 15, nan]),
    ],
)
def test_expressions(text, expected):
    np.testing.assert_allclose(evaluate(text, TABLE).values, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').getcwd()", "only columns"),
        ("age.real > 1", "only columns"),
        ("[x for x in age]", "Cannot"),
        ("open('f')", "only functions"),
        ("agee > 1", "Did you mean 'age'"),
        ("class == 'Z'", "never 'Z'"),
        ("class > 1", "holds text"),
        ("age >", "Cannot read"),
        ("9 ** 9 ** 9 ** 9", "no column"),
        ("(" * 500 + "age" + ")" * 500, "Cannot read"),
    ],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        evaluate(text, TABLE)


def test_random_text_is_evaluated_or_refused():
    rng, words = (
        np.random.default_rng(0),
        [
            *[
                "age",
                "smokes",
                "class",
                "'a'",
                "1",
                "2.5",
                "(",
                ")",
                ",",
                ">",
                "==",
                "+",
                "/",
                "**",
                "and",
                "not",
                "in",
                "is",
                "missing",
                "`",
                '"',
                "_0",
                ".",
                "max",
            ],
            " ",
        ],
    )
    outcomes = set()
    for _ in range(3000):
        try:
            outcomes.add(len(evaluate(rng.choice([" ", ""]).join(rng.choice(words, rng.integers(1, 6))), TABLE).values))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {4, "refused"}
