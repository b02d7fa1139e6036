"""The observe-think-act loop. Start at `cycle.py`."""
