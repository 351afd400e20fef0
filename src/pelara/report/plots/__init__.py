"""The figures that more than one section draws, and their common style."""
