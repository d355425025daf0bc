"""Options, claim files and policies."""
