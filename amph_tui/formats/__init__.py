"""JSON values, text for display, redaction, and reading the files that users write."""
