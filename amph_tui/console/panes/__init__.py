"""The regions of the run screen."""
