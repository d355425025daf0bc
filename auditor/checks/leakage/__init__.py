"""Checks on whether the scored rows shaped the model."""
