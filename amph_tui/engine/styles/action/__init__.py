"""The `action` style, for small models."""
