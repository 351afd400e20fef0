"""What the solver and the non-linear models need from a likelihood."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Self

import numpy as np

from pelara.arrays import Floats, Ints


class Likelihood(ABC):
    """The negative log-likelihood of n observations of K labels.

    Scores are log skills of shape (K, n), so that inner loops run along the rows. A subclass must
    keep to three rules:

    - The loss must not change when a constant is added to a row's scores, since designs pin one
      score at 0. A row's Hessian is then the sum over k < l of c_kl (e_k - e_l)(e_k - e_l)'. With
      `label_objective`, which samples rows by c_kl, none may be negative.
    - Losses, gradients and curvatures include the row weights. Read `self.weights` in each call,
      since the solver replaces it in copies.
    - `_by_row` names every other array with an entry for each row, and these have their rows last,
      as (n,) or (K, n). `take` cuts them along that axis.
    """

    n_labels: int
    weights: Floats
    exact_curvature = True  # If not, it is an upper bound on the Hessian.
    _by_row: tuple[str, ...]

    def __init__(self, n_rows: int, n_labels: int, weights: Floats | None) -> None:
        self.n_labels = n_labels
        self.weights = np.ones(n_rows) if weights is None else as_doubles(weights)

    @abstractmethod
    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return each row's loss, (n,), and its gradient, (K, n)."""

    @abstractmethod
    def pair_curvature(self, scores: Floats) -> Floats:
        """Return c_kl for the pairs in the order of `numpy.triu_indices`, (K(K-1)/2, n)."""

    @abstractmethod
    def label_curvature(self, scores: Floats) -> Floats:
        """Return the diagonal of each row's Hessian, (K, n)."""

    def base_scores(self) -> Floats:
        """Return a cheap guess of the best scores that ignore the features, (K,)."""
        return np.zeros(self.n_labels)

    def importance(self) -> Floats:
        """Return how much each row deserves a place in a small sample of the rows."""
        return self.weights

    def subsample(self, n_rows: int) -> tuple[Ints, Self]:
        """Draw about `n_rows` rows by their importance, weighted so that they stand for all."""
        importance = self.importance()
        chances = np.minimum(importance * (n_rows / importance.sum()), 1.0)
        rows = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
        sample = self.take(rows)
        sample.weights = sample.weights / chances[rows]
        return rows, sample

    def take(self, rows: Ints | slice) -> Self:
        """Return the likelihood of some of the rows."""
        part = copy(self)
        for name in ("weights", *self._by_row):
            setattr(part, name, np.ascontiguousarray(getattr(self, name)[..., rows]))
        return part


def inverse_frequency(labels: Ints, weights: Floats) -> Floats:
    """Return for each entry the mean weight of a label over the weight of its own."""
    totals = np.bincount(labels, weights)
    return (totals.mean() / np.maximum(totals, 1e-300)).take(labels)


def as_doubles(values: Floats) -> Floats:
    """Give kernels one array type, so that each is compiled once."""
    values = np.ascontiguousarray(values, np.float64)
    return values if values.flags.writeable else values.copy()
