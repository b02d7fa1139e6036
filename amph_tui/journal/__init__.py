"""Storing, listing, comparing, exporting and importing runs."""
