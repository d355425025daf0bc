"""The options of `plan`."""

from typing import Annotated

from msgspec import Meta, Struct

from auditor.inputs.config.options import Doc

Count = Annotated[int, Meta(ge=1, le=10**9)] | None
Proper = Annotated[float, Meta(ge=1e-6, le=1 - 1e-6)]
Score = Annotated[float, Meta(ge=0, le=1)] | None


class PlanOptions(Struct, frozen=True, kw_only=True):
    rows: Annotated[Count, Doc("N", "Training rows.")] = None
    prevalence: Annotated[Proper | None, Doc("P", "The share of rows that are events.")] = None
    predictors: Annotated[Count, Doc("N", "Candidate predictors, counted as the model will see them.")] = None
    auc: Annotated[Annotated[float, Meta(ge=0.501, lt=1)] | None, Doc("P", "The AUC expected.")] = None
    cox_snell: Annotated[Proper | None, Doc("P", "The Cox-Snell R² expected, if it is known better than the AUC.")] = (
        None
    )
    r2: Annotated[Proper | None, Doc("P", "For a quantity: the adjusted R² expected.")] = None
    mean: Annotated[Annotated[float, Meta(gt=0)] | None, Doc("X", "For a quantity: its mean.")] = None
    sd: Annotated[Annotated[float, Meta(gt=0)] | None, Doc("X", "For a quantity: its standard deviation.")] = None
    accuracy: Annotated[Score, Doc("P", "The accuracy, or any other proportion, expected or measured.")] = None
    test_rows: Annotated[Count, Doc("N", "The rows that the score is measured on.")] = None
    margin: Annotated[Proper, Doc("P", "How closely the score must be known (0.05).")] = 0.05
    versus: Annotated[Score, Doc("P", "Another score to tell this one apart from.")] = None
    disagreement: Annotated[Score, Doc("P", "The share of shared rows on which just one of the two is right.")] = None
    level: Annotated[Annotated[float, Meta(ge=0.5, lt=1)], Doc("P", "Confidence level (0.95).")] = 0.95
    power: Annotated[
        Annotated[float, Meta(ge=0.5, le=0.999)], Doc("P", "The chance of finding a real difference (0.8).")
    ] = 0.8
    shrinkage: Annotated[
        Annotated[float, Meta(ge=0.8, le=0.99)], Doc("P", "The least shrinkage factor, for Riley (0.9).")
    ] = 0.9
    ratio_width: Annotated[
        Annotated[float, Meta(ge=1e-3)], Doc("X", "Validation: width for observed ÷ expected (0.2).")
    ] = 0.2
    slope_width: Annotated[
        Annotated[float, Meta(ge=1e-3)], Doc("X", "Validation: width for the calibration slope (0.2).")
    ] = 0.2
