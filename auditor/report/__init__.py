"""Every output format, drawn from the record alone."""
