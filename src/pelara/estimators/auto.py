"""Non-linear models that choose their own settings: one recipe for every data set.

A linear Plackett-Luce model, a small network, a kernel smoother and a forest each give scores.
The blend adds them with the weights under which held-out rows are most likely, which also
calibrates it. The recipe is in `pelara.nonlinear.ensemble`.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from pelara.arrays import Floats, Ints
from pelara.distributions.consensus import consensus
from pelara.estimators.class_targets import class_likelihood, encode_classes
from pelara.estimators.classifier import ProbabilityClassifierMixin
from pelara.estimators.linear import by_blocks
from pelara.estimators.ranker import RankerMixin, informative_rows
from pelara.estimators.validation import check_weights, fit_features, predict_features
from pelara.likelihoods.base import Likelihood
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.likelihoods.softmax import softmax
from pelara.nonlinear.ensemble import Effort, Ensemble
from pelara.nonlinear.folds import class_strata
from pelara.nonlinear.members import ForestMember, KernelMember, LinearMember, Member, NetworkMember
from pelara.nonlinear.questions import FirstLabel, LabelOrder, PairOrder, Question
from pelara.threads import one_thread

_MOST_LABELS_FOR_PAIRS = 20  # Beyond this, a score per pair costs too much time and memory.
_CLASS_EFFORT = Effort(epochs=30, held_out=2400)
_RANKING_EFFORT = Effort(epochs=15, held_out=1200)  # A ranking says more than a class does.


class _AutoModel(BaseEstimator):
    _families: tuple[type[Member], ...] = (LinearMember, NetworkMember, KernelMember, ForestMember)

    def __init__(self, random_state: Any = 0) -> None:
        self.random_state = random_state

    def _fit_ensemble(
        self,
        X: Any,
        likelihood: Likelihood,
        questions: list[Question],
        strata: Ints,
        effort: Effort,
    ) -> None:
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        with one_thread():
            self.ensemble_ = Ensemble(self._families, X, likelihood, questions, strata, effort, rng)
        names = [name for family in self._families for name in family.names]
        self.member_weights_ = dict(zip(names, self.ensemble_.weights[0].tolist(), strict=True))


class AutoClassifier(ProbabilityClassifierMixin, _AutoModel):
    """Calibrated class probabilities from class labels or candidate sets, with nothing to tune.

    Args:
        random_state: Seeds the folds, networks and trees.

    Attributes:
        classes_: The classes, in the order of the columns of `predict_proba`.
        member_weights_: Each member's weight in the blend, by name.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        features = fit_features(self, X)
        self.classes_, target = encode_classes(y, features.shape[0])
        weights = check_weights(sample_weight, features.shape[0])
        rows, n_classes = np.flatnonzero(weights), len(self.classes_)
        target = target[rows]
        likelihood = class_likelihood(target, n_classes, _mean_one(weights[rows]))
        mask: Any = target if target.ndim == 2 else target[:, None] == np.arange(n_classes)
        question, strata = FirstLabel(likelihood, mask, np.zeros_like(mask)), class_strata(mask)
        self._fit_ensemble(features[rows], likelihood, [question], strata, _CLASS_EFFORT)
        return self

    def predict_proba(self, X: Any) -> Floats:
        return by_blocks(self._probabilities, predict_features(self, X), len(self.classes_))

    def _probabilities(self, X: Any) -> Floats:
        return softmax(self.ensemble_(X)[0]).T


class AutoRanker(RankerMixin, _AutoModel):
    """Rankings and calibrated probabilities from any kind of ranking, with nothing to tune.

    The order of each pair and the label on top are blended separately.

    Args:
        random_state: Seeds the folds, networks and trees.

    Attributes:
        member_weights_: Each member's weight in the blend of the pairs, by name.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        features = fit_features(self, X)
        positions = self._fit_rankings(y, features.shape[0])
        weights = check_weights(sample_weight, features.shape[0])
        rows = informative_rows(positions, weights)
        positions, weights = positions[rows], _mean_one(weights[rows])
        order = PairOrder if self._scores_pairs else LabelOrder
        first = FirstLabel.of_rankings(positions, weights)
        questions: list[Question] = [order(positions, weights), first]
        likelihood, strata = RankingLikelihood(positions, weights), (positions == 1).argmax(axis=1)
        self._fit_ensemble(features[rows], likelihood, questions, strata, _RANKING_EFFORT)
        return self

    def predict(self, X: Any) -> Any:
        """Return the rankings that agree best with the pairwise probabilities, as positions."""
        return self._labelled(self._by_blocks(self._positions, X), X)

    def predict_proba(self, X: Any) -> Any:
        """Return each label's probability of being first.

        Where `predict` puts another label than the likeliest on top, the two share their
        probability equally, so that the methods agree.
        """
        return self._labelled(self._by_blocks(self._top_probabilities, X), X)

    def predict_pairwise(self, X: Any) -> Floats:
        """Return [row, i, j], the probability that label i precedes label j."""
        return self._by_blocks(self._matrices, X)

    @property
    def _scores_pairs(self) -> bool:
        return self.n_labels_ <= _MOST_LABELS_FOR_PAIRS

    def _by_blocks(self, predict: Callable[[Any], Floats], X: Any) -> Floats:
        return by_blocks(predict, predict_features(self, X), self.n_labels_)

    def _log_odds(self, order: Floats) -> Floats:
        """Return those of the pairs i < j, (n, pairs)."""
        return (order if self._scores_pairs else PairOrder.from_skills(order)).T

    def _decode(self, order: Floats) -> Floats:
        return consensus(np.tanh(self._log_odds(order) / 2), self.n_labels_)

    def _positions(self, X: Any) -> Floats:
        return self._decode(self.ensemble_(X)[0])

    def _top_probabilities(self, X: Any) -> Floats:
        order, first = self.ensemble_(X)
        return _lift_to_top(softmax(first).T, self._decode(order) == 1)

    def _matrices(self, X: Any) -> Floats:
        log_odds = np.zeros((len(X), self.n_labels_, self.n_labels_))
        log_odds[:, *np.triu_indices(self.n_labels_, 1)] = self._log_odds(self.ensemble_(X)[0])
        return expit(log_odds - log_odds.transpose(0, 2, 1))


def _mean_one(weights: Floats) -> Floats:
    return weights / weights.mean()


def _lift_to_top(proba: Floats, is_first: Any) -> Floats:
    """Return the nearest probabilities in which the marked label has the highest.

    It and the labels above their common mean all get that mean, the others a hair less.
    """
    descending = -np.sort(-np.where(is_first, 2.0, proba), axis=1)
    descending[:, 0] = proba[is_first]
    means = descending.cumsum(axis=1) / np.arange(1, proba.shape[1] + 1)
    level = means.max(axis=1, keepdims=True)
    return np.where(is_first, level, np.minimum(proba, level * (1 - 1e-12)))
