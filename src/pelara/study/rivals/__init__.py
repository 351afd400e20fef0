"""Built-in methods of the studies that are no public estimators."""
