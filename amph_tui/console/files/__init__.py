"""What a run has changed in files, and putting them back."""
