"""Dialogs that several screens share. None of them is imported before the first frame."""
