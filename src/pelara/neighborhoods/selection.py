"""Choosing the number k of neighbours, and how far to trust them, by leave-one-out.

The k neighbours vote on each pair of labels together with `smoothing` imagined rows that are the
average of all rows. Rows are left out with their copies. Each k gets the smoothing of least squared
error, and must beat the average alone significantly. Of those that come near the best, the k of
highest tau wins. If there is none, the most neighbours vote, and as faintly as any do.
"""

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.distributions.consensus import Ballots, count_pairs, label_pairs, pair_signs
from pelara.metrics.averaging import assured_gain
from pelara.neighborhoods.voters import Voters, vote_shares

UNDECIDED_ROWS = 2  # The average includes these, as in Laplace's rule of succession.
_COUNTS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50)
_SMOOTHINGS = (0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)
_MOST_PER_NEIGHBOR = 3  # Even noise then does little harm, and a weak effect is not lost.
_UNSEEN_ROWS = 6  # n rows cannot show that the neighbours fail less often than a few times in n.
_NEAR_THE_BEST = 0.8  # of its gain. Tau alone is too noisy a judge where many labels are missing.
_MOST_ROWS, _MOST_PAIRS = 500, 128


def choose(voters: Voters, X: Floats, copies: Ints, by_distance: bool) -> tuple[int, float]:
    """Return k and the smoothing."""
    rng, everyone = np.random.default_rng(0), voters.points.pooled()
    examples = np.unique(copies, return_index=True)[1]
    counts = [k for k in _COUNTS if k < len(examples)]
    if not counts:
        return 1, _MOST_PER_NEIGHBOR
    left_out = rng.choice(len(examples), min(len(examples), _MOST_ROWS), replace=False)
    rows = examples[left_out]
    weights = np.bincount(copies[everyone.rows], everyone.weights)[left_out].astype(float)
    pairs = rng.permutation(label_pairs(everyone.positions.shape[1]), axis=1)[:, :_MOST_PAIRS]
    truth = pair_signs(everyone.positions[rows], pairs)
    own = weights[:, None] * np.hstack([truth, np.abs(truth), np.ones((len(rows), 1))])

    # Leaving a heavy row out in full would turn the average against it, and flatter the features.
    left = np.minimum(np.median(weights) / weights, 1)[:, None]
    margins, ordered, total = _parts(_tallies(everyone, pairs) - left * own)
    total += UNDECIDED_ROWS
    margins, ordered = margins / total, (ordered + UNDECIDED_ROWS) / total

    distances, points = voters.nearest(X[rows], counts[-1] + 2)
    distinct, where = np.unique(points.ravel(), return_inverse=True)
    tallies = _tallies(_groups(voters.points, distinct), pairs)[where.reshape(points.shape)]
    is_own = points == voters.point_of(rows)[:, None]
    tallies[is_own] -= own[is_own.any(axis=1)]

    def errors(votes: Floats) -> Floats:
        return np.square(np.abs(truth) * votes - truth).sum(axis=-1)

    choices, least = [], min(_UNSEEN_ROWS / (ordered * total).mean(), _MOST_PER_NEIGHBOR)
    for k in counts:
        shares = vote_shares(distances, voters.sizes[points] - is_own, k, by_distance)
        near_margins, near_ordered, near_total = _parts((shares[:, None] @ tallies)[:, 0])
        smoothings = np.unique(np.clip(_SMOOTHINGS, least * k, _MOST_PER_NEIGHBOR * k)).tolist()
        imagined = np.multiply.outer(smoothings, near_total / k)
        votes = (near_margins + imagined * margins) / (near_ordered + imagined * ordered)
        gains = errors(margins / ordered) - errors(votes)
        assured = assured_gain(gains, weights)
        if assured[best := assured.argmax()] > 0:
            agreement = weights @ (np.sign(votes[best]) * truth).sum(axis=1)
            choices.append((agreement, gains[best] @ weights, k, smoothings[best]))
    if not choices:
        return counts[-1], _MOST_PER_NEIGHBOR * counts[-1]
    enough = _NEAR_THE_BEST * max(choice[1] for choice in choices)
    return max(choice for choice in choices if choice[1] >= enough)[2:]


def _groups(ballots: Ballots, groups: Ints) -> Ballots:
    sizes = np.diff(ballots.bounds)[groups]
    bounds = np.append(0, sizes.cumsum())
    entries = np.arange(bounds[-1]) + (ballots.bounds[groups] - bounds[:-1]).repeat(sizes)
    return Ballots(ballots.positions, ballots.rows[entries], ballots.weights[entries], bounds)


def _tallies(ballots: Ballots, pairs: Ints) -> Floats:
    """Side by side for each group: its margins, the weights that order each pair, its weight."""
    totals = np.add.reduceat(ballots.weights, ballots.bounds[:-1])
    return np.column_stack([*count_pairs(ballots, pairs), totals])


def _parts(tallies: Floats) -> list[Floats]:
    return np.split(tallies, [tallies.shape[1] // 2, -1], axis=1)
