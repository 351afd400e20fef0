"""Figures from the literature, with their sources."""
