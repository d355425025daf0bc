"""What can be learned from a case, by reading the model or by refitting it."""
