"""Which rows reached which fit and which score, as the training script shows it."""
