"""Serving a journal's outcomes again, at the places where they first happened."""
