import json

import pytest
import r_values
from pytest import approx

import auditor
from auditor.stats.sample_size import power, validation_size

EXAMPLE = (
    "--rows 400 --prevalence 15% --predictors 6 --auc 0.8 --accuracy .8 --test-rows 80 --margin 0.05 --versus 0.88"
)


def test_the_worked_example(cli):
    code, out, _ = cli("plan", *EXAMPLE.split(), "--format", "json")
    plan = json.loads(out)
    assert (code, plan["events"], plan["budget"], plan["strict_budget"], plan["riley_rows"]) == (0, 60, 6, 3, 327)
    assert (plan["required_test_rows"], plan["required_auc_rows"], plan["rows_to_tell_apart"]) == (246, 591, 329)
    assert plan["wald"] + plan["wilson"] == approx([0.712, 0.888, 0.700, 0.873], abs=5e-4)
    assert "1.96² × 0.800 × 0.200 ÷ 0.05² = 246" in " ".join(cli("plan", *EXAMPLE.split())[1].split())


def test_it_answers_only_what_it_can():
    assert set(auditor.plan(rows=400, prevalence=0.85)) == {"events", "budget", "strict_budget"}
    assert auditor.plan(rows=400, prevalence=0.85).events == 60


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--rows 400",
        "--prevalence 1.5 --rows 9",
        "--accuracy 0.8 --versus 0.8",
        "--accuracy 0.8 --versus 0.9 --disagreement 0.05",
        "--rows nan",
    ],
)
def test_bad_options(cli, options):
    code, out, errors = cli("plan", *options.split())
    assert (code, out, len(errors.splitlines()), "broke" in errors) == (2, "", 1, False)


@pytest.mark.parametrize(("r2", "predictors", "prevalence", "shrinkage", "rows"), r_values.RILEY_BINARY)
def test_development_size(r2, predictors, prevalence, shrinkage, rows):
    assert auditor.plan(
        cox_snell=r2, predictors=predictors, prevalence=prevalence, shrinkage=shrinkage
    ).riley_rows == max(rows)


@pytest.mark.parametrize(("r2", "predictors", "mean", "sd", "by_criterion", "rows"), r_values.RILEY_CONTINUOUS)
def test_development_size_for_a_quantity(r2, predictors, mean, sd, by_criterion, rows):
    assert auditor.plan(r2=r2, predictors=predictors, mean=mean, sd=sd).riley_rows == rows


@pytest.mark.parametrize(("prevalence", "auc", "ratio", "slope", "width", "normal", "sizes"), r_values.RILEY_VALIDATION)
def test_validation_size(prevalence, auc, ratio, slope, width, normal, sizes):
    found = auditor.plan(
        prevalence=prevalence, auc=auc, ratio_width=ratio, slope_width=slope, margin=width / 2
    ).riley_validation_criteria
    if normal:
        found[1] = validation_size.rows_for_slope([(1, *normal)], slope)
    assert found == approx(sizes, abs=1)


@pytest.mark.parametrize(("first", "second", "disagreement", "rough", "power_there", "exact"), r_values.PAIRED_SIZES)
def test_paired_size(first, second, disagreement, rough, power_there, exact):
    plan = auditor.plan(accuracy=first, versus=second, disagreement=disagreement)
    assert (plan.paired_rows_approximate, plan.paired_rows_to_tell_apart) == (rough, exact)
    assert power.mcnemar_power(rough, second - first, disagreement) == approx(power_there, abs=1e-6)


@pytest.mark.parametrize(("first", "second", "chance", "rows"), r_values.UNPAIRED_SIZES)
def test_unpaired_size(first, second, chance, rows):
    assert auditor.plan(accuracy=first, versus=second, power=chance).rows_to_tell_apart == rows
