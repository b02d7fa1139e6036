"""Checkpoints of a run's files, and putting the files back."""
