"""The ways in which a model can be asked for a decision. `registry.py` lists them."""
