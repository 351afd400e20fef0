"""scikit-learn estimators, one method family per file."""
