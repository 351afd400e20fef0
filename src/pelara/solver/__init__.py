"""The solver behind every linear model: a design, a likelihood and an optimiser.

`objective` joins a design from `designs` to a likelihood and a penalty, `minimize` finds the
optimum, and `linear` is the front door.
"""
