"""For whom the model works, at what threshold, and elsewhere. It all comes from held-out predictions, with no refit."""
