"""Plackett-Luce likelihoods of each kind of observation, as functions of the scores."""
