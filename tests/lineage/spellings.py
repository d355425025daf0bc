"""Short scripts, each of which is written once and read twice: with its flaw, and as its honest twin.

In a script, `<<flawed|honest>>` gives the two readings, and `#!` marks the line that the leak must point to.
"""

import re
from pathlib import Path
from typing import NamedTuple

from auditor.inputs.script import read_script
from auditor.lineage.facts import ScriptFacts
from auditor.lineage.static.reader import read_facts

IMPORTS = "import numpy as np\nimport pandas as pd\nimport statsmodels.api as sm\nimport xgboost as xgb\n"
LOAD = 'df = pd.read_csv("d.csv")\nX, y = df.drop(columns="t"), df["t"]\n'
PHRASES = {
    "@split": "Xa, Xb, ya, yb = train_test_split(X, y, random_state=0)",
    "@frames": "a, b = train_test_split(df, random_state=0)",
    "@test": "print(SVC().fit(Xa, ya).score(Xb, yb))",
    "@kept": "print(SVC().fit(Xa[kept], ya).score(Xb[kept], yb))",
    "@tables": 'print(SVC().fit(a.drop(columns="t"), a.t).score(b.drop(columns="t"), b.t))',
    "@validation": "Xa, Xv, ya, yv = train_test_split(Xa, ya, random_state=0)",
    "@X": "<<X|Xa>>",
    "@y": "<<y|ya>>",
    "@held": "<<Xb|Xv>>",
    "@truth": "<<yb|yv>>",
}


class Twins(NamedTuple):
    check: str
    uses_outcome: bool
    flawed: str
    honest: str


def expand(body: str) -> str:
    return IMPORTS + LOAD + re.sub(r"@[a-zX]+", lambda found: PHRASES.get(found[0], found[0]), body.strip()) + "\n"


def twins(check: str, uses_outcome: bool, scripts: str) -> dict[str, Twins]:
    return {
        f"{check}: {name}": Twins(
            check, uses_outcome, *(re.sub(r"(?s)<<(.*?)\|(.*?)>>", side, expand(body)) for side in (r"\1", r"\2"))
        )
        for name, body in named(scripts).items()
    }


def named(scripts: str) -> dict[str, str]:
    return dict(script.split("\n", 1) for script in scripts.split("\n== ")[1:])


def facts_of(code: str, folder: Path, name: str = "train.py") -> ScriptFacts:
    (folder / name).write_text(code, encoding="utf-8")
    return read_facts(read_script(folder / name))


def _read(name: str) -> str:
    return "\n" + (Path(__file__).parent / "scripts" / f"{name}.txt").read_text(encoding="utf-8")


TWINS = {
    **twins("selection", True, _read("selection")),
    **twins("preprocessing", False, _read("label_free")),
    **twins("preprocessing", True, _read("target_encoding")),
    **twins("resampling", True, _read("resampling")),
    **twins("tuning", True, _read("tuning")),
}
HONEST = {name: expand(body) for name, body in named(_read("honest")).items()}
FLAWED = {name: expand(body) for name, body in named(_read("flawed")).items()}
