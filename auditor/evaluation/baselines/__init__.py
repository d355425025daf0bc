"""What the model ought to beat: simple models, and the expert's rule."""
