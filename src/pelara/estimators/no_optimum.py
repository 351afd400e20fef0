"""Saying which labels or features are the cause where a fit has no optimum."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.errors import listing
from pelara.solver.existence import comparison_groups

_PROMINENT = 0.3  # Of the largest share in a direction.
_ADVICE = 'C="auto" gives finite estimates.'


def prominent(names: Sequence[Any] | np.ndarray, sizes: Floats) -> str:
    """List the names whose sizes are near the largest."""
    order = np.argsort(-sizes, kind="stable")
    return listing([names[i] for i in order[sizes[order] >= _PROMINENT * sizes.max()]])


def separation(features: str, labels: str) -> str:
    return (
        f"no finite estimate exists, because of separation: in some rows, {labels} can be "
        f"predicted without error from {features}. {_ADVICE}"
    )


def one_sided(labels: str) -> str:
    return f"no finite estimate exists for {labels}, whose comparisons all go one way. {_ADVICE}"


def gap_in_comparisons(labels: Ints, levels: Ints, names: np.ndarray) -> str | None:
    """Say why free intercepts have no unique optimum, if so; see `comparison_groups`."""
    strong = comparison_groups(labels, levels, len(names), "strong")
    if not strong.any():
        return None
    weak = comparison_groups(labels, levels, len(names), "weak")
    causes = []
    if weak.any():
        causes.append(
            f"{listing(names[weak > 0])} never meet {listing(names[weak == 0])}, not even through "
            "others, so the data do not say which are better."
        )
    main = np.full(weak.max() + 1, len(names))  # The largest strong group within each weak one.
    np.minimum.at(main, weak, strong)
    if (outside := strong != main[weak]).any():
        causes.append(one_sided(listing(names[outside])))
    return " Also, ".join(causes)
