"""Runs beyond the present moment and the one in view: the timeline, forks, comparisons, all runs and the inbox."""
