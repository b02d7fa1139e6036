"""What a run and its journal agree on. This does not import pydantic, so that listing runs stays quick."""

POSTED = "posted-"
"""The prefix of the id of a command that came through the store, which keeps it until an event answers it."""


class JournalError(Exception):
    """Events could not be recorded. The write may be retried."""


class LeaseLostError(JournalError):
    """Another process now owns the run."""
