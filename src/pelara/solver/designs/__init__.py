"""How parameters give scores: one design for each family of linear models."""
