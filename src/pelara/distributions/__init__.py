"""Probability distributions over rankings."""
