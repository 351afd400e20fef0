"""Non-linear models that choose their own settings: one recipe for every table.

Linear and additive Plackett-Luce models, small networks, boosted trees, kernel smoothers and a
forest each give scores. The blend adds them with the weights under which held-out rows are most
likely, which also calibrates it. The recipe is in `pelara.nonlinear.ensemble`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pelara.errors import InputError
from pelara.estimators.blended import Blended, BlendedClassifier, BlendedRanker
from pelara.nonlinear.boosting import BOOSTERS
from pelara.nonlinear.forest import ForestMember
from pelara.nonlinear.kernel import KERNELS
from pelara.nonlinear.linear import LinearMember
from pelara.nonlinear.member import Member
from pelara.nonlinear.network import NetworkMember
from pelara.nonlinear.own_member import OwnMember

# The slowest come first, so that threads end together.
MEMBERS: tuple[Member, ...] = (
    NetworkMember(),
    *BOOSTERS,
    ForestMember(),
    *KERNELS,
    LinearMember(),
)


class _Auto(Blended):
    def __init__(
        self, random_state: Any = 0, *, members: Any = None, n_jobs: int | None = None
    ) -> None:
        super().__init__(random_state, n_jobs=n_jobs)
        self.members = members


class AutoClassifier(_Auto, BlendedClassifier):
    """Calibrated class probabilities from a raw table, with nothing to tune.

    Args:
        random_state: Seeds the folds, networks and trees.
        members: Further scikit-learn classifiers for the blend: a list of them or of
            (name, classifier) pairs, or a dict by name.
        n_jobs: The number of threads of a fit, or -1 for all cores. The result is the same.

    Attributes:
        classes_: The classes, in the order of the columns of `predict_proba`.
        member_weights_: Each member's weight in the blend, by name.

    >>> import pandas as pd
    >>> X = pd.DataFrame({"sky": ["clear", "grey", None] * 20, "wind": range(60)})
    >>> model = AutoClassifier().fit(X, ["dry", "rain", "dry"] * 20)
    >>> model.predict(pd.DataFrame({"wind": [5, None], "sky": ["grey", "clear"]})).tolist()
    ['rain', 'dry']
    """

    def _members(self) -> list[Member]:
        return _with_own(self.members, self.classes_)


class AutoRanker(_Auto, BlendedRanker):
    """Rankings and calibrated probabilities from a raw table and any kind of ranking.

    The order of each pair and the label on top are blended separately.

    Args:
        random_state, n_jobs: As for `AutoClassifier`.
        members: Further classifiers, as for `AutoClassifier`. They learn the label on top.

    Attributes:
        member_weights_: Each member's weight in the blend of the pairs, by name.

    >>> X, Y = [["cold"], ["hot"]] * 20, [[1, 2, 3], [3, 1, 2]] * 20
    >>> AutoRanker().fit(X, Y).predict([["hot"]]).tolist()
    [[3.0, 1.0, 2.0]]
    """

    def _members(self) -> list[Member]:
        return _with_own(self.members, np.arange(self.n_labels_))


def _with_own(classifiers: Any, labels: np.ndarray) -> list[Member]:
    entries = list(classifiers.items()) if isinstance(classifiers, Mapping) else classifiers
    if not isinstance(entries, list | tuple | None):
        raise InputError(f"members must be a list or a dict of classifiers, not {classifiers!r}.")
    members = list(MEMBERS)
    for entry in entries or []:
        name, classifier = (
            entry if isinstance(entry, tuple | list) else (type(entry).__name__.lower(), entry)
        )
        if not (hasattr(classifier, "predict_proba") or hasattr(classifier, "decision_function")):
            raise InputError(
                f"The member {name!r} has neither predict_proba nor decision_function."
            )
        if any(name in member.names for member in members):
            name = f"{name}-{len(members) - len(MEMBERS) + 1}"
        members.append(OwnMember(name, classifier, labels))
    return members
