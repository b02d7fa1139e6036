"""Finding agent files and loading them."""
