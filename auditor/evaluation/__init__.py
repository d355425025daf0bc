"""The honest estimate, and what it is compared with."""
