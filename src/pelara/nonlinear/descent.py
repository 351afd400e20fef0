"""Decision trees as one array of nodes, and the leaves that rows reach in them.

Boosted trees predict 2 to 3 times as fast in this way as through LightGBM's own `predict`.
"""

from typing import NamedTuple

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel

_LANES = 16


class Trees(NamedTuple):
    """A row goes to children[node, 1] if its value of features[node] exceeds cuts[node], and else
    to children[node, 0]. A leaf is both of its own children."""

    roots: Ints
    features: Ints
    cuts: Floats
    children: Ints

    @classmethod
    def of(cls, trees: list[tuple[Ints, Floats, Ints]]) -> "Trees":
        """Join the features, cuts and children of trees that number their nodes from the root."""
        features, cuts, children = zip(*trees, strict=True)
        sizes = list(map(len, features))
        roots = np.cumsum(sizes) - sizes
        exact = np.concatenate(cuts)
        rounded = exact.astype(np.float32)
        return cls(
            roots.astype(np.uint32),
            np.concatenate(features).astype(np.uint32),
            np.where(rounded > exact, np.nextafter(rounded, -np.inf), rounded),
            (np.concatenate(children) + np.repeat(roots, sizes)[:, None]).astype(np.uint32),
        )

    def leaves(self, X: Floats) -> Ints:
        """Return the node in which each row ends, (trees, rows)."""
        return _descend(np.ascontiguousarray(X, np.float32), *self)


@kernel(nogil=True)
def _descend(X: Floats, roots: Ints, features: Ints, cuts: Floats, children: Ints) -> Ints:
    """Several descents advance in step and without branches, so their waits for memory overlap."""
    nodes, rows = np.empty(len(roots) * len(X), np.uint32), np.empty(len(roots) * len(X), np.uint32)
    for tree in range(len(roots)):
        for row in range(len(X)):
            nodes[tree * len(X) + row], rows[tree * len(X) + row] = roots[tree], row
    for start in range(0, len(nodes), _LANES):
        moved = True
        while moved:
            moved = False
            for lane in range(np.uint64(start), np.uint64(min(start + _LANES, len(nodes)))):
                node = nodes[lane]
                child = children[node, np.uint8(X[rows[lane], features[node]] > cuts[node])]
                moved |= child != node
                nodes[lane] = child
    return nodes.reshape(len(roots), len(X))
