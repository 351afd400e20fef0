"""Whether an optimum exists where some coefficients have no penalty."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.solver.minimize import minimize
from pelara.solver.objective import Objective

_TIGHTER_TOLS = (1e-10, 1e-13)
_MORE_ITERATIONS = 30
_DRIFT = 0.5  # In log odds. Without an optimum, every Newton step adds about 1 to some margin.
_MOST_SWEEPS = 8  # After these, SciPy decides.
_NO_LOSS = 1e-9  # Times the total weight.


def direction_of_recession(objective: Objective, parameters: Floats) -> Floats:
    """Return, for each problem, a direction in which the loss falls for ever, or zeros.

    At an optimum, a tighter tolerance leaves the scores where they are. Under separation they
    keep moving, unless the loss has already vanished.
    """
    separated = objective.evaluate(parameters)[0] < _NO_LOSS * objective.total_weight
    if objective.subsample:  # It may lack the few rows that matter here.
        objective = objective.reweighted(1.0).with_penalty(objective.penalty)
    drifting = ~separated
    for tol in _TIGHTER_TOLS:
        further = minimize(objective, parameters, tol, _MORE_ITERATIONS).parameters
        direction, parameters, drifts = further - parameters, further, np.zeros(len(parameters))
        for part, _, scores in objective.scored(direction):
            # A single problem's scores count only through their differences within a row.
            sizes = np.abs(scores).max(axis=1) if len(drifts) > 1 else _spread(scores)
            drifts[part.problems] = np.maximum(drifts[part.problems], sizes)
        drifting &= drifts > _DRIFT
        if not drifting.any():
            break
    return np.where(separated[:, None], parameters, direction * drifting[:, None])


def _spread(scores: Floats) -> float:
    return float(np.abs(scores if len(scores) == 1 else scores - scores[0]).max())


def comparison_groups(labels: Ints, levels: Ints, n_labels: int, connection: str) -> Ints:
    """Number the labels' groups in the graph of comparisons, from 0 for the largest.

    `labels[i]` was placed ahead of every label whose level is `levels[i] + 1`; levels are at least
    1. Labels of a "weak" group have met, if only through others. Free intercepts have an optimum
    if all labels are in one "strong" group, where each has beaten each through others (Ford 1957).
    """
    if plainly_connected(labels, levels, n_labels):
        return np.zeros(n_labels, np.intp)
    # A node between two levels spares an edge for each pair of their labels.
    tails = np.concatenate([labels, n_labels + levels - 1])
    heads = np.concatenate([n_labels + levels, labels])
    size = n_labels + int(levels.max(initial=0)) + 1
    graph = coo_array((np.ones(len(tails)), (tails, heads)), (size, size)).tocsr()
    components = connected_components(graph, connection=connection)[1][:n_labels]
    _, groups, sizes = np.unique(components, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[groups]


@kernel
def plainly_connected(labels: Ints, levels: Ints, n_labels: int) -> bool:
    """Say whether a few sweeps down and up the levels reach every label from the first.

    That is the usual case. Fits of items gain up to 1.7 times by not building SciPy's graph.
    """
    for step in 1, -1:
        reached = np.zeros(n_labels, np.bool_)
        passed = np.zeros(levels.max() + 2 if len(levels) else 0, np.bool_)
        reached[0] = True
        for _ in range(_MOST_SWEEPS):
            for label, level in zip(labels, levels):  # noqa: B905 (numba has no `strict`)
                reached[label] |= passed[level]
                passed[level + step] |= reached[label]
            if reached.all():
                break
        else:
            return False
    return True
