"""A table of made-up patients."""

import numpy as np
import pandas as pd

TARGET = "readmitted"
MEASURES = ["age", "length_of_stay", "creatinine", "haemoglobin"]


def patients(rows: int, prevalence: float, *, signal: float, markers: int = 0, seed: int) -> pd.DataFrame:
    """Return made-up patients. Four measures bear on the outcome; the ward and the markers are noise."""
    rng = np.random.default_rng(seed)
    outcome = rng.permutation(np.arange(rows) < round(rows * prevalence)).astype(int)
    standard = rng.normal(size=(rows, 4)) + signal * np.outer(outcome, [0.7, 0.5, 0.4, -0.3])
    table = pd.DataFrame(standard * [9, 1.5, 15, 1.4] + [64, 7, 88, 13], columns=MEASURES).round(1)
    table["ward"] = rng.choice(list("ABCDEFGH"), rows)
    noise = pd.DataFrame(rng.normal(size=(rows, markers)).round(3)).add_prefix("marker_")
    return pd.concat([table, noise], axis=1).assign(**{TARGET: outcome})
