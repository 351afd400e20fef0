"""What `ItemRanker` minimises on a long table, and why that may have no optimum."""

from typing import Any

import numpy as np

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.estimators.item_features import SeriesByName
from pelara.estimators.linear import weigh
from pelara.estimators.long_table import Grouping, Roles, read_outcomes
from pelara.estimators.no_optimum import gap_in_comparisons, prominent, separation
from pelara.evidence import Evidence, hash_rows
from pelara.solver.cases import Cases, batch_cases, item_objective, items_and_levels
from pelara.solver.existence import direction_of_recession
from pelara.solver.linear import LinearFit

_LONG = 10  # Items in a ranking. Shorter ones gain nothing from a better start.


class ItemProblem:
    """The cases that count, in batches, and their objective.

    Args:
        data: The table, each row's item, y and sample_weight.
        merge: Whether featureless matches of one pair may become one weighted case.
    """

    def __init__(
        self,
        roles: Roles,
        data: tuple[SeriesByName, Ints, Any, Any],
        C: float | str,
        draws: str,
        merge: bool,
    ) -> None:
        X, items, y, sample_weight = data
        grouping, n_items = Grouping.of(X[roles.case]), len(roles.items)
        if n_items:
            grouping.refuse_repeats(items, roles.items)
        positions, grouping, counts = read_outcomes(y, sample_weight, grouping, draws)
        davidson, rows = draws == "davidson", grouping.rows
        if davidson and (large := grouping.all_tie(positions) & (grouping.sizes > 2)).any():
            raise InputError(
                f"Davidson's draws are between two items, but more tie in case "
                f'{grouping.name(large.argmax())}. Use draws="half" or "ignore".'
            )
        shared, own = roles.shared(X)[:, rows], roles.own(X)[:, rows]
        cases = Cases(grouping.starts, counts, items[rows], positions, shared, own)
        self.evidence: Evidence | None = None
        # Without features and weights, equal cases are to be expected and count in full.
        if C == "auto" and (len(shared) or len(own) or sample_weight is not None):
            weights, self.evidence = weigh(C, *_as_rows(cases), counts, n_categories=1)
            cases = cases._replace(weights=weights)
        self.roles, self.grouping, self.cases, self.counts = roles, grouping, cases, counts
        self.shared_names = roles.shared.names + ["draw"] * davidson
        self.batches = batch_cases(cases, n_items, davidson, merge)
        self.objective = item_objective(cases, self.batches, n_items, davidson, C == "auto")

    @property
    def comparisons(self) -> tuple[Ints, Ints]:
        return items_and_levels(self.cases, self.batches)

    def refuse_constant_features(self) -> None:
        """A column of zeros is let through: a rare feature may be off in all of a fold."""
        sources, varies = self.roles.shared.sources, np.zeros(len(self.shared_names), bool)
        for part in self.objective.design.parts:
            varies |= part.features.shared.any(axis=(1, 2))
        usable = {source for source, own in zip(sources, varies, strict=False) if own}
        for place, source in enumerate(sources):
            if source not in usable and self.cases.shared[place].any():
                raise InputError(
                    f"The feature {source!r} is constant within every case, so one coefficient for "
                    "all items would change nothing. List it under per_item, or drop the column."
                )

    def improve_start(self) -> None:
        """From equal skills, Newton's steps overshoot for the winners of long rankings.

        So item effects start at about log(wins / expected wins), as after Hunter's MM step.
        """
        if any(batch.shares is None and len(batch.items) >= _LONG for batch in self.batches):
            objective, zeros = self.objective, self.objective.start
            step = -objective.evaluate(zeros)[1] / np.maximum(objective.diagonal(zeros), 1e-300)
            objective.start = np.sign(step) * np.log1p(np.abs(step)) * objective.design.is_intercept

    def why_no_optimum(self, fit: LinearFit) -> str | None:
        items, design = self.roles.items, self.objective.design
        if len(items) and (cause := gap_in_comparisons(*self.comparisons, items)):
            return cause
        if np.isfinite(fit.penalty.C) or design.is_intercept.all():
            return None
        direction = direction_of_recession(self.objective, fit.parameters)
        if not direction.any():
            return None
        own = design.split(direction)[1][0, :, :-1]
        own = own - np.median(own, axis=0) if own.size else own
        names = [f"{name}:{item}" for item in items for name in self.roles.own.names]
        moves = np.abs(np.append(direction[0, : len(self.shared_names)], own))
        return separation(prominent(self.shared_names + names, moves), "the outcome")


def _as_rows(cases: Cases) -> tuple[Floats, Floats]:
    """Return one row of features and one target per case, which are equal for copies.

    A column is a hash of one feature's values, and the last of the items on offer. The target is a
    hash of the positions, in the order of the items and their features.
    """
    starts, sizes = cases.starts[:-1], np.diff(cases.starts)
    columns = np.vstack([cases.shared, cases.own, cases.items])
    firsts = starts.repeat(sizes)
    order = np.lexsort((hash_rows(columns.T), cases.items, firsts))
    outcomes = hash_rows(np.c_[np.arange(len(order)) - firsts, cases.positions[order]]) * 1.0
    hashes = [hash_rows(column[:, None]) for column in (*columns, outcomes)]
    totals = np.add.reduceat(hashes, starts, axis=1).T.astype(float)
    return totals[:, :-1], totals[:, -1]
