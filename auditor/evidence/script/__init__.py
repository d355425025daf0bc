"""What a training script does with its rows. Scripts are read, never run."""
