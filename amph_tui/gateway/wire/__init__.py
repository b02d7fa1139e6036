"""The three protocols that the gateway speaks."""
