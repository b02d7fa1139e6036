"""Calling a model through litellm."""
