"""The mathematics of LR-GMM: Gaussian prototypes that carry rankings, and how they are learned."""
