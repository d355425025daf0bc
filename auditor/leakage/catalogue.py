"""Every kind of leak, in the order in which a recipe meets them."""

from auditor.leakage.base import Leak
from auditor.leakage.dependence import GROUPS, TIME_ORDER
from auditor.leakage.duplicates import DUPLICATES
from auditor.leakage.preprocessing import PREPROCESSING
from auditor.leakage.resampling import RESAMPLING
from auditor.leakage.selection import SELECTION
from auditor.leakage.target import TARGET_LEAKAGE
from auditor.leakage.tuning import TUNING

LEAKS: tuple[Leak, ...] = (TARGET_LEAKAGE, DUPLICATES, GROUPS, TIME_ORDER, RESAMPLING, PREPROCESSING, SELECTION, TUNING)
