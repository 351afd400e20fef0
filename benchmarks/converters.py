"""The converters of `pelara.rankings`, on rankings of ten labels."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.harness import Case, Job, same_result
from benchmarks.inputs import MILLION, random_scores
from pelara import rankings
from pelara.arrays import Floats, Ints

_NAMES = [f"label{j}" for j in range(10)]
Pairs = list[list[tuple[int, int]]]


def between_arrays(n_rows: int = MILLION) -> Iterator[Case]:
    scores = random_scores(n_rows)
    positions, orderings = rankings.from_scores(scores), np.argsort(-scores, axis=1)
    rank = partial(stats.rankdata, method="dense", axis=1)
    yield same_result(rankings.from_scores, (scores,), {"SciPy": lambda S: rank(-S)})
    yield same_result(rankings.to_scores, (positions,), {"SciPy": lambda Y: rank(-Y)})
    yield same_result(rankings.dense_positions, (scores,), {"SciPy": rank})
    for function, arguments, peer in (
        (rankings.from_orderings, (orderings, 10), _place),
        (rankings.from_top_k, (orderings[:, :3].copy(), 10), _place),
        (rankings.from_classes, (orderings[:, 0].copy(), 10), lambda y, K: _place(y[:, None], K)),
        (rankings.to_orderings, (positions,), lambda Y: Y.argsort(axis=1)),
        (rankings.to_top_k, (positions, 3), lambda Y, k: Y.argsort(axis=1)[:, :k]),
        (rankings.to_classes, (positions,), lambda Y: Y.argmin(axis=1)),
        (rankings.pairwise_preferences, (positions,), _preferences),
        (rankings.check_rankings, (positions,), _without_infinity),
    ):
        yield same_result(function, arguments, {"NumPy": peer})


def text_and_pairs(n_rows: int = 20_000) -> Iterator[Case]:
    positions = rankings.from_scores(random_scores(n_rows))
    texts, pairs = _join(positions, _NAMES), _list_pairs(positions)
    yield same_result(rankings.from_strings, (texts, _NAMES), {"pandas": _split})
    yield same_result(rankings.to_strings, (positions, _NAMES), {"NumPy": _join})
    yield same_result(rankings.from_comparisons, (pairs, 10), {"NumPy": _count_defeats})
    yield same_result(rankings.to_comparisons, (positions,), {"NumPy": _list_pairs})


def long_tables(n_rows: int = MILLION) -> Iterator[Case]:
    """Names are text. Ours come out as codes, and the peers leave that work to the fit."""
    rng = np.random.default_rng(0)
    names = pd.Series([f"player {i}" for i in range(1000)])
    left = rng.integers(1000, size=n_rows)
    sides = (names.take(i % 1000) for i in (left, left + rng.integers(1, 1000, n_rows)))
    scores = pd.DataFrame(random_scores(n_rows // 10), columns=_NAMES)
    wide = scores.add_prefix("price.").assign(choice=scores.idxmax(axis=1))
    for function, arguments, peer in (
        (rankings.from_matches, (*sides, rng.integers(3, size=n_rows) / 2), _stack_matches),
        (rankings.from_rankings, (rankings.from_scores(scores),), _stack_rankings),
        (rankings.from_wide, (wide, "choice"), _stack_choices),
    ):
        np.testing.assert_array_equal(function(*arguments)[1], peer(*arguments)[1])
        ours, peers = partial(function, *arguments), {"pandas": partial(peer, *arguments)}
        yield Case(function.__name__, ours, peers)


def _stack_matches(left: pd.Series, right: pd.Series, won: Floats) -> tuple[pd.Series, Floats]:
    items = pd.DataFrame({"left": left.array, "right": right.array}).stack()
    return items, np.c_[1 + (won == 0), 1 + (won == 1)].ravel()


def _stack_rankings(Y: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
    long = Y.stack().reset_index(name="position")
    return long, long.pop("position")


def _stack_choices(wide: pd.DataFrame, target: str) -> tuple[pd.DataFrame, Floats]:
    prices = wide.set_index(target, append=True).rename(columns=lambda name: name.split(".")[1])
    long = prices.rename_axis(columns="item").stack().reset_index(name="price")
    return long, long["item"] == long.pop(target)


def _place(lists: Ints, n_labels: int) -> Floats:
    n_listed = lists.shape[1]
    positions = np.full((len(lists), n_labels), n_listed + 1.0)
    np.put_along_axis(positions, lists, np.arange(1, n_listed + 1), axis=1)
    return positions


def _preferences(Y: Floats) -> Ints:
    own, other = Y[:, :, None], Y[:, None, :]
    return np.subtract(own < other, own > other, dtype=np.int8)


def _without_infinity(Y: Floats) -> Floats:
    if np.isinf(Y).any():
        raise ValueError("A position is infinite.")
    return Y


def _split(texts: list[str], names: list[str]) -> Floats:
    codes = pd.Index(names).get_indexer(">".join(texts).split(">"))
    return _place(codes.reshape(len(texts), -1), len(names))


def _join(Y: Floats, names: list[str]) -> list[str]:
    return [">".join(row) for row in np.array(names, object)[Y.argsort(axis=1)].tolist()]


def _count_defeats(pairs: Pairs, n_labels: int) -> Ints:
    losers = np.array([[loser for _, loser in row] for row in pairs])
    return 1 + (losers[:, :, None] == np.arange(n_labels)).sum(axis=1)


def _list_pairs(Y: Floats) -> Pairs:
    return [sorted(combinations(row, 2)) for row in Y.argsort(axis=1).tolist()]


JOBS = [
    Job(
        "converters",
        "Converters between arrays, a million rankings",
        "SciPy; plain NumPy that checks nothing",
        between_arrays,
        "2x",
        itemised=True,
    ),
    Job(
        "converters",
        "Converters of text and pairs, 20,000 rankings",
        "Plain NumPy and pandas, for complete rankings only",
        text_and_pairs,
        itemised=True,
    ),
    Job(
        "converters",
        "Converters to long tables, a million matches or rows",
        "pandas' `stack`, which checks nothing",
        long_tables,
        itemised=True,
    ),
]
