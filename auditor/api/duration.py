"""How long an audit is likely to take, from its first fit."""

from math import ceil

from joblib import cpu_count

from auditor.inputs.case import Case
from auditor.inputs.design import Holdout
from auditor.refit.folds import audit_folds

# Rough counts for an audit that finds nothing, in fits of the whole table. A flaw that must be measured adds more.
_USUAL_REPEATS, _CURVE_FITS, _LONE_FITS_WITH_A_SPLIT, _SCREENING_FITS = 2.5, 4, 3, 8


def likely_seconds(case: Case, seconds_a_fit: float) -> float:
    """Return the time of the fits that are still to come."""
    options, folds = case.options, audit_folds(case)
    if not isinstance(case.design, Holdout):
        alone, shared = 0, folds.count * (options.repeats or min(folds.repeats, _USUAL_REPEATS))
    else:
        alone, shared = _LONE_FITS_WITH_A_SPLIT, _SCREENING_FITS
    if options.runs("learning-curve"):
        shared += _CURVE_FITS
    if options.max_fits is not None:
        shared = min(shared, options.max_fits)
    return seconds_a_fit * (alone + ceil(shared / (options.jobs if options.jobs > 0 else cpu_count())))
