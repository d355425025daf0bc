"""For whom the model works, at what threshold, and whether it travels."""
