"""--max-fits, and the forecast of an audit's time."""

import time

import pytest
from cases import audit, numeric, status
from sklearn.naive_bayes import GaussianNB

import auditor
from auditor.api.audit import audit_options
from auditor.examples import models as examples

X, y = numeric(1500)


class Counted(GaussianNB):
    fits, seconds = 0, 0

    def fit(self, features, labels):
        Counted.fits += 1
        time.sleep(self.seconds)
        return super().fit(features, labels)


def bounded(most):
    model = Counted().fit(X, y)
    Counted.fits = 0
    return audit(model, X, y, "auc=0.6", max_fits=most, jobs=1, repeats=None)


@pytest.mark.parametrize("most", [0, 1, 6, 14, 45])
def test_the_bound_holds_and_repeats(most):
    record = bounded(most)
    assert Counted.fits <= most
    assert record == bounded(most)
    assert not any(each.crashed for each in record.findings)


def test_required_checks_come_first_and_the_rest_are_listed_as_not_run():
    record = bounded(14)
    assert [status(record, name) for name in ("reproduction", "interval")] == ["pass", "pass"]
    assert (status(record, "challengers"), record.finding("challengers").summary) == (
        "skipped",
        "Cut by --max-fits 14.",
    )


def test_too_few_fits_give_no_figure_and_no_pass():
    record = bounded(1)
    assert (record.verdict, record.estimate) == ("inconclusive", None)


@pytest.mark.parametrize("most", [3, 15, 40])
def test_no_bound_lets_a_flaw_pass(most, tmp_path):
    record = auditor.audit(examples.leaked_selection().write(tmp_path), max_fits=most, jobs=1)
    assert record.verdict != "pass" and not any(each.crashed for each in record.findings)


def test_the_forecast_comes_once_after_the_first_fit(monkeypatch):
    model, told = Counted().fit(X, y), []
    monkeypatch.setattr(Counted, "seconds", 0.02)
    Counted.fits = 0
    given = {"model": model, "data": X, "target": y, "claim": "auc=0.6", "jobs": 1}
    audit_options(given, None, None, on_forecast=lambda seconds: told.append((Counted.fits, seconds)))
    ((fits_by_then, seconds),) = told
    assert fits_by_then == 1 and seconds > Counted.seconds * Counted.fits / 2
