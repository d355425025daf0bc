"""Checks on the claimed number itself."""
