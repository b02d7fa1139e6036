"""Talking to a model: litellm, the local model, a scripted one."""
