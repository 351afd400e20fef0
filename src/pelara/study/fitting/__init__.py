"""Fitting one method on one fold."""
