"""Screens and dialogs. Only the first one shown is imported at start-up."""
