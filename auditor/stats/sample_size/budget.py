"""The rule of ten, and Riley's figure beside it."""

from auditor.stats.sample_size import riley

# Below the first, Riley's figure runs to infinity; above the second, it leaves its formula's range.
MIN_AUC, MAX_AUC = 0.55, 0.97


def budgets(events: float, per_predictor: float, strictly_per_predictor: float) -> tuple[float, float, str]:
    """Return the budget, the strict budget and their arithmetic."""
    usual, strict = events / per_predictor, events / strictly_per_predictor
    working = (
        f"{events:,.10g} ÷ {per_predictor:g} gives a budget of {round(usual, 1):,.10g} predictors. "
        f"The strict budget, at {strictly_per_predictor:g} events each, is {round(strict, 1):,.10g}."
    )
    return usual, strict, working


def riley_rows(auc: float, predictors: int, prevalence: float) -> tuple[int, int, int]:
    return riley.development_rows(riley.cox_snell_from_auc(min(auc, MAX_AUC), prevalence), predictors, prevalence)
