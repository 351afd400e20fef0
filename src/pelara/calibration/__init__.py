"""From held-out predictions to better probabilities: temperatures and monotone maps."""
