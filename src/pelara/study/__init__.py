"""Data sets, splits, running one fold, scoring and statistical tests."""
