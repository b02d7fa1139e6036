"""Stored runs: the list of all runs, the inbox, forks and comparisons."""
