import pytest

from auditor import InputError
from auditor.inputs.claim import parse_claim


@pytest.mark.parametrize(
    ("text", "value", "tolerance"),
    [
        ("auc=0.81", 0.81, 0.005),
        ("auc=0.810", 0.81, 0.0005),
        ("auc = .8", 0.8, 0.005),
        ("accuracy=88%", 0.88, 0.005),
        ("accuracy: 88.5 %", 0.885, 0.0005),
        ("accuracy=0,88", 0.88, 0.005),
        ("accuracy=1", 1, 0.005),
        ("neg_log_loss=-1.234", 1.234, 0.0005),
    ],
)
def test_digits_set_the_tolerance(text, value, tolerance):
    claim = parse_claim(text)
    assert (claim.value, claim.tolerance) == pytest.approx((value, tolerance))


def test_a_score_half_way_rounds_to_either_claim():
    assert parse_claim("accuracy=0.88").matches(0.875)
    assert parse_claim("accuracy=0.87").matches(0.875)
    assert not parse_claim("accuracy=0.88").matches(0.874)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("0.8", "METRIC=VALUE"),
        ("auc=nan", "METRIC=VALUE"),
        ("acuracy=0.8", "'accuracy'"),
        ("auc=88", "auc=88%"),
        ("brier=-0.1", "impossible"),
    ],
)
def test_refusals_name_the_remedy(text, remedy):
    with pytest.raises(InputError, match=remedy):
        parse_claim(text)
