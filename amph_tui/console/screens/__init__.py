"""The launcher and the run screen. Only the one that is shown first is imported at start-up."""
