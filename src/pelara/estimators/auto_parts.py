"""The members of `AutoClassifier` and `AutoRanker` on their own.

Each tunes and calibrates itself in the same way, and has the same parameters and methods.
"""

from pelara.estimators.auto import AutoClassifier, AutoRanker
from pelara.nonlinear.members import ForestMember, KernelMember, NetworkMember


class NetworkClassifier(AutoClassifier):
    """Small networks on the likelihood of the classes. The model keeps no training rows."""

    _families = (NetworkMember,)


class NetworkRanker(AutoRanker):
    """Small networks on the Plackett-Luce likelihood. The model keeps no training rows."""

    _families = (NetworkMember,)


class KernelClassifier(AutoClassifier):
    """Kernel ridge regression of the classes with a softmax link: for small, smooth problems."""

    _families = (KernelMember,)


class KernelRanker(AutoRanker):
    """Kernel ridge regression of the pairs' orders: for small, smooth problems."""

    _families = (KernelMember,)


class ForestRanker(AutoRanker):
    """Extremely randomised trees on the pairs' orders: for features that act by thresholds."""

    _families = (ForestMember,)
