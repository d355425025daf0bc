import json
import subprocess
import sys

import pytest
from lineage.spellings import HONEST, TWINS

import auditor
from auditor.cli.main import run

FILES = {
    "fail.py": TWINS["resampling: SMOTE"].flawed,
    "warn.py": TWINS["preprocessing: scaler"].flawed,
    "pass.py": HONEST["final refit"],
    "unscored.py": "open('was-run', 'w')",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, code in FILES.items():
        (tmp_path / name).write_text(code)


@pytest.mark.parametrize(
    ("names", "code", "statuses"),
    [
        ("pass.py", 0, ["pass"]),
        ("pass.py warn.py fail.py", 1, ["pass", "warn", "fail"]),
        ("warn.py", 3, ["warn"]),
        ("unscored.py pass.py", 3, ["skipped", "pass"]),
        ("missing.py fail.py", 2, ["skipped", "fail"]),
    ],
)
def test_exit_codes_and_json(names, code, statuses, capsys, tmp_path):
    assert run(["scan", *names.split(), "--format", "json"]) == code
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert [each["status"] for each in findings] == statuses
    assert [each["locations"][0]["file"] for each in findings] == names.split()
    assert {each["basis"] for each in findings} == {"read from the script"}
    assert not (tmp_path / "was-run").exists()


def test_text_gives_the_place_the_cause_and_the_remedy(capsys):
    run(["scan", "fail.py", "gone\x1b[2J.py"])
    out, err = capsys.readouterr()
    assert out.startswith("fail.py:8: FAIL resampling: SMOTE")
    assert "Scored at line 10." in out
    assert "make_pipeline(SMOTE()" in out
    assert "gone\\x1b[2J.py" in err


def test_the_api_gives_a_verdict():
    assert [auditor.scan(name).verdict for name in FILES] == ["fail", "inconclusive", "pass", "inconclusive"]
    with pytest.raises(auditor.InputError, match="nothing to scan"):
        auditor.scan()


def test_scanning_imports_nothing_heavy():
    code = "import sys, auditor; auditor.scan('fail.py'); print({'numpy', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
