"""Small generated cases. They feed the demo and the sample reports."""
