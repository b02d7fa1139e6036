"""`RunState`, the reducers that build it from events, and where a fork cuts."""
