"""The second-order solver behind every linear model."""
