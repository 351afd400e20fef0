"""From the rows of a long table to an objective: cases in batches of one size and kind."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.likelihoods.base import Likelihood
from pelara.likelihoods.draws import DavidsonLikelihood, ShareLikelihood
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.rankings.positions import dense_positions
from pelara.solver.designs.base import Part
from pelara.solver.designs.items import ItemDesign, Offers
from pelara.solver.objective import Objective
from pelara.solver.scaling import Scaling, standardisation

_ROWS_PER_BATCH = 2**15  # So that scores stay in the cache.
_PAIRS_PER_BATCH = 2**22  # So that their curvatures stay small.
_PAIRS_PER_MATCH = 4  # Up to so many, a count for every possible pair is cheaper than hashing.


class Cases(NamedTuple):
    """N rows, sorted by case. Case c has the rows from starts[c] to starts[c + 1], at least two."""

    starts: Ints
    weights: Floats  # Of the cases; all positive.
    items: Ints  # (N,)
    positions: Floats  # (N,)
    shared: Floats  # (shared features, N)
    own: Floats  # (per-item features, N)


class CaseBatch(NamedTuple):
    """n cases of m items. `shares` divide each first place; if None, the cases are rankings."""

    cases: Ints
    rows: Ints  # (m, n)
    items: Ints  # (m, n)
    weights: Floats
    shares: Floats | None  # (m, n), or Davidson's (3, n)


def batch_cases(cases: Cases, n_items: int, davidson: bool, merge: bool) -> list[CaseBatch]:
    """Sort the cases into batches. With `merge`, featureless matches of one pair become one."""
    sizes, batches = np.diff(cases.starts), []
    merge = merge and not (len(cases.shared) or len(cases.own))
    for size in np.flatnonzero(np.bincount(sizes)).tolist():
        chosen = np.flatnonzero(sizes == size)
        if size == 2 and merge:
            whole = [_merged_matches(cases, chosen, n_items, davidson)]
        else:
            whole = list(_by_kind(cases, chosen, size, davidson))
        step = max(min(_ROWS_PER_BATCH // size, 2 * _PAIRS_PER_BATCH // size**2), 1)
        batches += [
            _part_of(all_, slice(at, at + step))
            for all_ in whole
            for at in range(0, len(all_.cases), step)
        ]
    return batches


def _by_kind(cases: Cases, chosen: Ints, size: int, davidson: bool) -> Iterator[CaseBatch]:
    rows = cases.starts[chosen] + np.arange(size)[:, None]
    positions = cases.positions[rows]
    first = positions == positions.min(axis=0)
    n_first, n_last = first.sum(axis=0), (positions == positions.max(axis=0)).sum(axis=0)
    drawn = n_first == size
    shares = np.vstack([first & ~drawn, drawn]) * 1.0 if davidson and size == 2 else first / n_first
    batch = CaseBatch(chosen, rows, cases.items[rows], cases.weights[chosen], shares)
    if (drawn | ((n_first == 1) & (n_last == size - 1))).all():
        yield batch
    else:  # Choices are rankings too, but a ranking in which all tie says nothing.
        yield _part_of(batch, drawn)
        yield _part_of(batch._replace(shares=None), ~drawn)


def _merged_matches(cases: Cases, chosen: Ints, n_items: int, davidson: bool) -> CaseBatch:
    keys, outcomes = _pairs_and_outcomes(
        cases.starts[chosen], cases.items, cases.positions, n_items
    )
    if n_items**2 <= _PAIRS_PER_MATCH * len(keys):
        met = np.bincount(keys) > 0
        pairs, keys = (met.cumsum() - 1)[keys], np.flatnonzero(met)
    else:
        pairs, keys = pd.factorize(keys)
    counts = np.bincount(3 * pairs + outcomes, cases.weights[chosen], 3 * len(keys))
    wins, draws, losses = counts.reshape(-1, 3).T
    totals = wins + draws + losses
    shares = np.array([wins, losses, draws] if davidson else [wins + draws / 2, losses + draws / 2])
    nowhere = np.zeros((2, len(keys)), np.intp)
    return CaseBatch(
        nowhere[0], nowhere, np.array(np.divmod(keys, n_items)), totals, shares / totals
    )


@kernel
def _pairs_and_outcomes(
    rows: Ints, items: Ints, positions: Floats, n_items: int
) -> tuple[Ints, Ints]:
    """Number each match's pair, and say if its lower item won (0), drew (1) or lost (2).

    A fit of a million votes gains 1.3 times over NumPy.
    """
    keys, outcomes = np.empty(len(rows), np.intp), np.empty(len(rows), np.int8)
    for match, row in enumerate(rows):
        low = row + (items[row] > items[row + 1])
        high = 2 * row + 1 - low
        keys[match] = items[low] * n_items + items[high]
        outcomes[match] = (
            1 + (positions[low] > positions[high]) - (positions[low] < positions[high])
        )
    return keys, outcomes


def _part_of(batch: CaseBatch, which: slice | np.ndarray) -> CaseBatch:
    return CaseBatch._make(
        None if a is None else np.ascontiguousarray(a[..., which]) for a in batch
    )


def item_objective(
    cases: Cases, batches: list[CaseBatch], n_items: int, davidson: bool, unit_free: bool
) -> Objective:
    """Return the objective; with `davidson`, the last shared coefficient is log nu."""
    own_scaling = Scaling(*np.empty((3, 0)))
    if len(cases.own):
        own_scaling = standardisation(cases.own.T, cases.weights.repeat(np.diff(cases.starts)))
    shared = [cases.shared.take(batch.rows, axis=1) for batch in batches]
    scale = _centre_and_scale(shared, batches) if len(cases.shared) else np.empty(0)
    parts, likelihoods = [], []
    for batch, features in zip(batches, shared, strict=True):
        own = np.ones((len(cases.own) + 1 if n_items else 0, *batch.rows.shape))
        own[:-1] = own_scaling.apply(cases.own.take(batch.rows, axis=1).T).T
        offers, likelihood = Offers(batch.items, features, own), _likelihood(cases, batch)
        if davidson:
            offers = _with_draw_feature(offers, likelihood.n_labels - len(batch.items))
        parts.append(Part(batch.cases, offers))
        likelihoods.append(likelihood)
    design = ItemDesign(parts, np.append(scale, [1] * davidson), own_scaling, n_items, unit_free)
    return Objective(design, likelihoods, cases.weights, np.zeros(design.shape))


def _centre_and_scale(shared: list[Floats], batches: list[CaseBatch]) -> Floats:
    """Standardise in place by the spread within the cases, and return the scales."""
    squares, total = 0.0, 0.0
    for features, batch in zip(shared, batches, strict=True):
        features -= features[:, :1].copy()  # A constant is then exactly 0.
        features -= features.mean(axis=1, keepdims=True)
        squares += np.einsum("jki,jki->ji", features, features) @ batch.weights
        total += len(batch.rows) * batch.weights.sum()
    scale = np.where(squares > 0, squares / total, 1.0) ** -0.5
    for features in shared:
        features *= scale[:, None, None]
    return scale


def _likelihood(cases: Cases, batch: CaseBatch) -> Likelihood:
    if batch.shares is None:
        return RankingLikelihood(cases.positions[batch.rows.T], batch.weights)
    kind = ShareLikelihood if len(batch.shares) == len(batch.items) else DavidsonLikelihood
    return kind(batch.shares, batch.weights)


def _with_draw_feature(offers: Offers, n_more: int) -> Offers:
    """Add the feature whose coefficient is log nu, and to a match the two scores that carry it."""
    size, more = len(offers.items), ((0, n_more), (0, 0))
    shared = np.pad(offers.shared, ((0, 1), *more))
    shared[-1, size : size + 1] = 1.0
    return Offers(np.pad(offers.items, more), shared, np.pad(offers.own, ((0, 0), *more)))


def items_and_levels(cases: Cases, batches: list[CaseBatch]) -> tuple[Ints, Ints]:
    """Return the items and levels that `comparison_groups` takes."""
    items, levels, used = [], [], 0
    for batch in batches:
        size, n_cases = batch.items.shape
        firsts = used + 1 + (size + 1) * np.arange(n_cases)
        if batch.shares is None:
            places = dense_positions(cases.positions[batch.rows.T]).T.astype(np.intp) - 1
        else:  # Whoever has a share of the win is ahead of all.
            places = np.ones((size, 1), np.intp)
            slots, winning = np.nonzero(batch.shares[:size] + batch.shares[size:].sum(axis=0))
            items.append(batch.items[slots, winning])
            levels.append(firsts[winning])
        items.append(batch.items.ravel())
        levels.append((firsts + places).ravel())
        used += (size + 1) * n_cases
    return np.concatenate(items), np.concatenate(levels)
