"""Loading a model from a file that may not be trusted."""
