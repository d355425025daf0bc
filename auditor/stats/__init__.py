"""Statistics on plain arrays: scores, intervals and sample sizes."""
