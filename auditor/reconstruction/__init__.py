"""Working out what the author did from the saved model, and running it again."""
