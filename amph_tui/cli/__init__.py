"""The command line and its headless output."""
