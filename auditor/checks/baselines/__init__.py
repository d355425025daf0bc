"""Checks on whether the model is better than something else."""
