"""See what the model sees, change it, and say where the run should stop."""
