"""Reading tables and matching their columns to the model's."""
