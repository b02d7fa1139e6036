"""Starting, resuming, forking and checking a run in this process."""
