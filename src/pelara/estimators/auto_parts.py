"""The members of `AutoClassifier` and `AutoRanker` on their own.

Each tunes and calibrates itself in the same way, and has the same methods and attributes.
"""

from pelara.estimators.blended import BlendedClassifier, BlendedRanker
from pelara.nonlinear.forest import ForestMember
from pelara.nonlinear.kernel import KERNELS
from pelara.nonlinear.member import Member
from pelara.nonlinear.network import NetworkMember


class NetworkClassifier(BlendedClassifier):
    """Small networks on the likelihood of the classes. The model keeps no training rows.

    Args:
        random_state, n_jobs: As for `AutoClassifier`.

    >>> X, y = [[x] for x in range(60)], ["out"] * 20 + ["in"] * 20 + ["out"] * 20
    >>> NetworkClassifier().fit(X, y).predict([[5], [30]]).tolist()
    ['out', 'in']
    """

    def _members(self) -> list[Member]:
        return [NetworkMember()]


class NetworkRanker(BlendedRanker):
    """Small networks on the Plackett-Luce likelihood. The model keeps no training rows.

    Args:
        random_state, n_jobs: As for `AutoClassifier`.

    >>> X, Y = [[x] for x in range(40)], [[1, 2, 3]] * 20 + [[3, 1, 2]] * 20
    >>> NetworkRanker().fit(X, Y).predict([[35]]).tolist()
    [[3.0, 1.0, 2.0]]
    """

    def _members(self) -> list[Member]:
        return [NetworkMember()]


class KernelClassifier(BlendedClassifier):
    """Kernel ridge regression of the classes with a softmax link: for small, smooth problems.

    Args:
        random_state, n_jobs: As for `AutoClassifier`.

    >>> X, y = [[x] for x in range(60)], ["out"] * 20 + ["in"] * 20 + ["out"] * 20
    >>> KernelClassifier().fit(X, y).predict([[5], [30]]).tolist()
    ['out', 'in']
    """

    def _members(self) -> list[Member]:
        return list(KERNELS)


class KernelRanker(BlendedRanker):
    """Kernel ridge regression of the pairs' orders: for small, smooth problems.

    Args:
        random_state, n_jobs: As for `AutoClassifier`.

    >>> X, Y = [[x] for x in range(40)], [[1, 2, 3]] * 20 + [[3, 1, 2]] * 20
    >>> KernelRanker().fit(X, Y).predict([[35]]).tolist()
    [[3.0, 1.0, 2.0]]
    """

    def _members(self) -> list[Member]:
        return list(KERNELS)


class ForestRanker(BlendedRanker):
    """Extremely randomised trees on the pairs' orders: for features that act by thresholds.

    Args:
        random_state, n_jobs: As for `AutoClassifier`.

    >>> X, Y = [[x] for x in range(40)], [[1, 2, 3]] * 20 + [[3, 1, 2]] * 20
    >>> ForestRanker().fit(X, Y).predict([[35]]).tolist()
    [[3.0, 1.0, 2.0]]
    """

    def _members(self) -> list[Member]:
        return [ForestMember()]
