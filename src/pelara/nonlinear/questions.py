"""What the members are asked: which label is first, and how the labels are ordered.

A question turns observations into votes, the numbers that trees and kernels average, and turns
each member's output into scores for its likelihood. Votes are (n, m); scores and mean votes
are (m, n).
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from scipy.stats import rankdata

from pelara.arrays import Bools, Floats, Ints
from pelara.calibration.sharpness import Loss
from pelara.distributions.consensus import pair_signs
from pelara.likelihoods.binary import logistic
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.likelihoods.softmax import softmax

_SMALLEST_SHARE = 0.005  # A label without a vote among the neighbours is rare, not impossible.


class Question(ABC):
    """By default the scores are log skills, and mean votes serve as they are.

    Attributes:
        is_open: Whether the observations leave open some of what the votes say.
        by_sign: Whether a prediction follows the sign of each score, however small that is.
    """

    by_sign = False

    def __init__(self, loss: Loss, is_open: bool) -> None:
        self.loss, self.is_open = loss, is_open

    def votes(self, rows: Ints, guess: Floats | None = None) -> Floats:
        """Return the rows' votes. Guessed scores, or equal ones, fill in the unobserved."""
        return self._votes(rows, np.zeros((self.loss.n_labels, 1)) if guess is None else guess)

    @abstractmethod
    def _votes(self, rows: Ints, guess: Floats) -> Floats: ...

    @staticmethod
    def from_skills(skills: Floats) -> Floats:
        return skills

    @staticmethod
    def from_mean_votes(means: Floats) -> Floats:
        return means


class FirstLabel(Question):
    """The class, or the top of a ranking: one of the `candidates`, or an `unobserved` label."""

    def __init__(self, loss: Loss, candidates: Bools, unobserved: Bools) -> None:
        super().__init__(loss, bool(((candidates | unobserved).sum(axis=1) > 1).any()))
        self.candidates, self.unobserved = candidates, unobserved

    @classmethod
    def of_rankings(cls, positions: Floats, weights: Floats) -> Self:
        loss = RankingLikelihood(np.minimum(positions, 2), weights)
        return cls(loss, positions == 1, np.isnan(positions))

    def _votes(self, rows: Ints, guess: Floats) -> Floats:
        proba = softmax(guess).T + 1e-12
        inside, outside = proba * self.candidates[rows], proba * self.unobserved[rows]
        inside /= inside.sum(axis=1, keepdims=True)
        return outside + inside * (1 - outside.sum(axis=1, keepdims=True))

    @staticmethod
    def from_mean_votes(means: Floats) -> Floats:
        return np.log(means + _SMALLEST_SHARE)


class LabelOrder(Question):
    """The whole ranking, as one skill per label. A vote is a centred Borda count."""

    def __init__(self, positions: Floats, weights: Floats) -> None:
        super().__init__(RankingLikelihood(positions, weights), is_open=False)
        ranks = rankdata(positions, axis=1, nan_policy="omit")
        n_observed = np.isfinite(positions).sum(axis=1, keepdims=True)
        self.borda = np.nan_to_num(1 - 2 * ranks / (n_observed + 1))

    def _votes(self, rows: Ints, guess: Floats) -> Floats:
        return self.borda[rows]


class PairOrder(Question):
    """The whole ranking, as the log odds of each pair i < j. A vote is 1 if i is ahead, else -1.

    Free log odds can describe rankings that come in rival camps, which one set of skills cannot.
    """

    by_sign = True

    def __init__(self, positions: Floats, weights: Floats) -> None:
        self.signs = pair_signs(positions)
        # The K (K - 1) / 2 pairs of a ranking are worth about K - 1 independent ones.
        super().__init__(
            PairLoss(self.signs.T, weights * 2 / positions.shape[1]), not self.signs.all()
        )

    def _votes(self, rows: Ints, guess: Floats) -> Floats:
        return np.where(self.signs[rows] == 0, 2 * logistic(guess).T - 1, self.signs[rows])

    @staticmethod
    def from_skills(skills: Floats) -> Floats:
        first, second = np.triu_indices(len(skills), 1)
        return skills[first] - skills[second]

    @staticmethod
    def from_mean_votes(means: Floats) -> Floats:
        return 2 * np.arctanh(means * (1 - 2 * _SMALLEST_SHARE))


class PairLoss:
    """The Plackett-Luce likelihood of each observed pair alone. `signs` is (pairs, n)."""

    def __init__(self, signs: Floats, weights: Floats) -> None:
        self.signs, self.weights, self.n_labels = np.ascontiguousarray(signs), weights, len(signs)

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        margins = self.signs * scores.astype(np.float32, copy=False)
        odds = np.exp(-np.minimum(np.abs(margins), 60))
        losses = np.abs(self.signs) * (np.log(1 + odds) - np.minimum(margins, 0))
        slopes = np.maximum(odds, margins < 0) / (1 + odds) * self.signs
        return self.weights * losses.sum(axis=0), -self.weights * slopes

    def take(self, rows: Ints) -> "PairLoss":
        return PairLoss(self.signs[:, rows], self.weights[rows])


class StackedLoss:
    """The sum of two losses, each with scores of its own."""

    def __init__(self, upper: Loss, lower: Loss) -> None:
        self.upper, self.lower, self.n_labels = upper, lower, upper.n_labels + lower.n_labels

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        upper = self.upper.evaluate(scores[: self.upper.n_labels])
        lower = self.lower.evaluate(scores[self.upper.n_labels :])
        return upper[0] + lower[0], np.vstack([upper[1], lower[1]])

    def take(self, rows: Ints) -> "StackedLoss":
        return StackedLoss(self.upper.take(rows), self.lower.take(rows))
