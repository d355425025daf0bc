VERSION = "0.1.0"


def library_versions() -> dict[str, str]:
    """Return the versions of the libraries that can change a score."""
    from importlib.metadata import version  # too slow to import for `auditor --help`

    return {name: version(name) for name in ("scikit-learn", "numpy", "scipy", "pandas")}
