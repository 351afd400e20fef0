"""The solver behind every linear model: a design, a likelihood and an optimiser.

`objective` joins a design from `designs` to a likelihood and a penalty, `minimize` finds the
optimum, and `linear` is the front door.

Kernels give their gain as the time of a whole fit with NumPy in their place, over that with them.
Five small kernels pay only together, by saving calls: `_add_ridge`, `_mirror`, `_centred_product`,
and the likelihoods' `_subtract_observed` and `softmax_columns`. Fits of under 1,000 rows gain 1.2
to 1.5 times from them.
"""
