"""Refitting the model: experiments, their folds, and a cache of the results."""
