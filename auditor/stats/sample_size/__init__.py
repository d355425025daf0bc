"""How many rows are enough."""
