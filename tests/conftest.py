import pytest

import auditor
from auditor.cli.main import run
from auditor.examples import models as examples


@pytest.fixture(scope="session")
def leaky_record():
    example = examples.leaked_selection()
    return auditor.audit(example.model, example.table, examples.TARGET, claim=example.claim, repeats=2, jobs=1)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, holding model.joblib, patients.csv and claim.toml of an honest small holdout."""
    monkeypatch.chdir(tmp_path)
    examples.small_holdout().write(tmp_path)
    return tmp_path


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        code = run([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return call
