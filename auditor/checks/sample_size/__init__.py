"""Checks on whether there is enough data."""
