"""Fitting the user's own estimators to the same result as scikit-learn, without its repeated work."""
