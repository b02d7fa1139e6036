"""Tool specs, and tools made from functions."""
