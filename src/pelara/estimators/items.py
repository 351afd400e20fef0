"""The Plackett-Luce model for a long table, with one row for each item on offer in a case.

    v = exp(<beta, shared features> + <w_item, per-item features> + b_item)
    P(the item is first in its case) = v / sum of v over the case

A ranking is a sequence of such choices. This covers conditional and rank-ordered logit (McFadden
1974; Beggs, Cardell and Hausman 1981), and the model of Bradley and Terry (1952).
"""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.estimators import intervals
from pelara.estimators.linear import record_outcome, weigh
from pelara.estimators.long_table import FeatureCoder, Grouping, as_frame, number, read_positions
from pelara.estimators.no_optimum import gap_in_comparisons, listed, prominent, separation
from pelara.estimators.validation import check_weights
from pelara.evidence import Evidence
from pelara.solver.cases import Batch, Cases, batches_of, comparisons, item_objective
from pelara.solver.existence import comparison_groups, direction_of_recession
from pelara.solver.linear import MAX_ITER, fit_linear
from pelara.solver.objective import Objective

_DRAWS = ("half", "davidson", "ignore")


class ItemRanker(BaseEstimator):
    """Choices, races and matches among items that vary from case to case.

    X is a data frame. Each column but `case` and `item` is a feature, and text is a category. The
    rows of a case need not be adjacent, and what has no row is not on offer. `y` is booleans or 0
    and 1 for "was chosen", or else positions within the case: 1 is best, equal is tied, and NaN is
    unobserved. `sample_weight` has one value per row, equal within a case, and counts cases.

    Args:
        case: The column that says which rows belong together.
        item: The column that names the items, each of which gets an effect. None fits no effects.
        per_item: The features that get a coefficient for each item. Others get one for all.
        reference: The item that `summary` compares the others with; if None, their mean.
        C: "auto" shrinks the standardised features' coefficients and the item effects as the data
            suggest. A number penalises the coefficients by |w|^2 / 2C, with free item effects.
            `np.inf` is maximum likelihood.
        draws: A case in which all items tie is an equal share of a win for each ("half"), a third
            outcome of a match ("davidson"), or left out ("ignore").
        tol, max_iter: As for `PlackettLuceRanker`. `tol` is smaller here, since a rare item
            hardly counts in the objective, yet its estimate is read.

    Attributes:
        items_: The K items that were seen.
        features_, coef_: The names of the shared features, and their coefficients.
        item_features_, item_coef_: Likewise for `per_item`, with shape (K, features).
        intercept_: The item effects, (K,). Like each column of `item_coef_`, they sum to 0.
        draw_: Davidson's log nu, or None.
        log_likelihood_: Of the training cases, without the penalty.
        C_, n_iter_, converged_: As for `PlackettLuceRanker`.

    >>> trips = pd.DataFrame({"case": [1, 1, 2, 2, 3, 3], "price": [3, 5, 4, 2, 1, 2]})
    >>> model = ItemRanker(item=None, C=np.inf).fit(trips, [1, 0, 0, 1, 0, 1])
    >>> model.predict_proba(trips).round(2)
    array([0.83, 0.17, 0.17, 0.83, 0.69, 0.31])
    """

    def __init__(
        self,
        case: Hashable = "case",
        item: Hashable | None = "item",
        per_item: Sequence[Hashable] = (),
        reference: Any = None,
        C: float | str = "auto",
        draws: str = "half",
        tol: float = 1e-11,
        max_iter: int = MAX_ITER,
    ) -> None:
        self.case = case
        self.item = item
        self.per_item = per_item
        self.reference = reference
        self.C = C
        self.draws = draws
        self.tol = tol
        self.max_iter = max_iter

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a long table of n rows, and their n choices or positions."""
        X, items = self._learn_columns(X)
        intervals.place_of_reference(self.reference, self.items_)
        problem = self._problem(X, items, y, sample_weight, merge=True)
        objective = problem.objective
        self._refuse_constant_features(problem)
        fit = fit_linear(objective, self.C, self.tol, self.max_iter, problem.evidence)
        self._parameters, self.intercept_ = fit.parameters, fit.intercept
        n_shared, davidson = len(self.features_), self.draws == "davidson"
        self.coef_, self.draw_ = fit.coef[:n_shared], fit.coef[n_shared] if davidson else None
        shape = len(self.items_), len(self.item_features_)
        self.item_coef_ = fit.coef[n_shared + davidson :].reshape(shape)
        self.log_likelihood_ = -float(objective.evaluate(fit.parameters)[0][0])
        record_outcome(self, fit, None if self.C == "auto" else self._why_no_optimum(problem))
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return each row's log skill, (n,). An unseen item has the effects of an average one."""
        return self._scores(X)[0]

    def predict_proba(self, X: Any) -> Floats:
        """Return the chance, (n,), that each row's item is first in its case.

        With `draws="davidson"`, what the two rows of a match leave to 1 is the chance of a draw.
        """
        scores, grouping = self._scores(X)
        ordered, sizes = np.exp(_log_shares(scores[grouping.rows], grouping)), grouping.sizes
        if self.draw_ is not None:
            tied = np.exp(self.draw_) * np.multiply.reduceat(ordered, grouping.starts[:-1]) ** 0.5
            ordered /= 1 + np.repeat(tied * (sizes == 2), sizes)
        scores[grouping.rows] = ordered
        return scores

    def predict(self, X: Any) -> Ints:
        """Return each row's position in its case, (n,). Of equal items, the earlier row leads."""
        scores, grouping = self._scores(X)
        firsts, positions = grouping.starts[:-1].repeat(grouping.sizes), np.empty(len(scores), int)
        order = np.lexsort((-scores[grouping.rows], firsts))
        places = np.arange(len(scores))
        positions[places[grouping.rows][order]] = places - firsts + 1
        return positions

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return minus the mean log loss of each case's first item; tied ones share the case."""
        scores, grouping = self._scores(X)
        positions, grouping, weights = self._observations(y, sample_weight, grouping)
        starts, sizes = grouping.starts[:-1], grouping.sizes
        first = positions == np.minimum.reduceat(positions, starts).repeat(sizes)
        totals = np.add.reduceat(_log_shares(scores[grouping.rows], grouping) * first, starts)
        return float(np.average(totals / np.add.reduceat(1.0 * first, starts), weights=weights))

    def summary(
        self, X: Any, y: Any, sample_weight: Any = None, *, robust: bool = False, groups: Any = None
    ) -> pd.DataFrame:
        """Return `estimate`, `std_error`, `lower`, `upper` (95%) and `p_value` for each term.

        Give the data that the model was fitted on. Terms are named like `price`, `income:bus` and
        `intercept:bus`. With `robust`, errors hold even if the model is wrong. `groups`, one per
        row, makes them hold where cases of one group, such as a person, depend on each other.
        """
        problem, rows = self._estimate_and_root(X, y, sample_weight, robust, groups)
        reference = intervals.place_of_reference(self.reference, self.items_)
        names = self._shared_names(), self.item_features_
        return intervals.summary_table(problem.objective, rows, *names, self.items_, reference)

    def leaderboard(
        self, X: Any, y: Any, sample_weight: Any = None, *, robust: bool = False, groups: Any = None
    ) -> pd.DataFrame:
        """Return the items, best first. The arguments are those of `summary`.

        The columns are `skill` (the item's effect at average features; mean 0) with its 95%
        interval `lower` to `upper`, `rank` with its interval `best_rank` to `worst_rank`, and the
        number of `cases`. Items that never meet, not even through others, are centred and ranked
        apart, and then a column `group` numbers these groups by size.
        """
        if self.item is None:
            raise InputError("A leaderboard needs item effects, but item is None.")
        problem, rows = self._estimate_and_root(X, y, sample_weight, robust, groups)
        cases, n_items = problem.cases, len(self.items_)
        apart = comparison_groups(*comparisons(cases, problem.batches), n_items, "weak")
        if apart.any():
            warnings.warn(
                f"The items form {apart.max() + 1} groups that never meet, and each is ranked on "
                f"its own. Outside the largest are {listed(self.items_[apart > 0])}.",
                stacklevel=2,
            )
        counts = np.bincount(cases.items, problem.counts.repeat(np.diff(cases.starts)), n_items)
        skills = problem.objective.design.by_label(rows)[1][:, :, -1]
        return intervals.leaderboard_table(skills, self._items.rename(self.item), apart, counts)

    def _learn_columns(self, X: Any) -> tuple[pd.DataFrame, Ints]:
        """Record the items and features, and return the frame and each row's item."""
        if self.draws not in _DRAWS:
            raise InputError(f"draws must be one of {listed(_DRAWS)}, not {self.draws!r}.")
        own = [self.per_item] if isinstance(self.per_item, str) else self.per_item
        own = [] if own is None else list(own)
        if own and self.item is None:
            raise InputError("per_item needs a column of items, but item is None.")
        named = [self.case, *own] if self.item is None else [self.case, self.item, *own]
        X = as_frame(X, named)
        shared = [column for column in X.columns.tolist() if column not in named]
        self._shared, self._own = FeatureCoder(X, shared), FeatureCoder(X, own)
        self.features_, self.item_features_ = self._shared.names, self._own.names
        if self.item is None and not self.features_:
            raise InputError("With item=None, X needs a feature besides the case.")
        items: Ints
        if self.item is None:
            items, self._items = np.zeros(len(X), np.intp), pd.RangeIndex(0)
        else:
            items, self._items = number(X[self.item], sort=True)
        self.items_, self._columns = self._items.to_numpy(), named + shared
        return X, items

    def _known_columns(self, X: Any) -> tuple[pd.DataFrame, Ints]:
        """Return the frame, and each row's place in `items_`, or -1."""
        check_is_fitted(self, "coef_")
        X = as_frame(X, self._columns)
        if self.item is None:
            return X, np.zeros(len(X), np.intp)
        codes, names = number(X[self.item], sort=False)
        places = {name: place for place, name in enumerate(self.items_.tolist())}
        return X, np.array([places.get(name, -1) for name in names.to_numpy().tolist()])[codes]

    def _scores(self, X: Any) -> tuple[Floats, Grouping]:
        X, items = self._known_columns(X)
        scores = self.coef_ @ self._shared(X)
        if self.item is not None:
            own = np.einsum("ij,ji->i", self.item_coef_[items], self._own(X))
            scores += np.where(items >= 0, own + self.intercept_[items], 0.0)
        return scores, Grouping.of(X[self.case])

    def _observations(
        self, y: Any, sample_weight: Any, grouping: Grouping
    ) -> tuple[Floats, Grouping, Floats]:
        """Return the positions and grouping of the rows that count, and their cases' weights."""
        positions = read_positions(y, grouping)
        ordered = positions[grouping.rows]
        kept = ~np.isnan(ordered)
        if sample_weight is not None:
            sample_weight = check_weights(sample_weight, len(positions))
            kept &= (grouping.per_case(sample_weight, "sample_weight") > 0).repeat(grouping.sizes)
        if self.draws == "ignore":
            kept &= ~_is_drawn(ordered, grouping).repeat(grouping.sizes)
        if not kept.all() or grouping.sizes.min() < 2:
            grouping = grouping.only(kept)
        if len(grouping.starts) == 1:
            raise InputError(f"No case compares two items. Is {self.case!r} the column of cases?")
        weights = np.ones(len(grouping.starts) - 1)
        if sample_weight is not None:
            weights = sample_weight[grouping.rows][grouping.starts[:-1]]
        return positions[grouping.rows], grouping, weights

    def _problem(
        self, X: pd.DataFrame, items: Ints, y: Any, sample_weight: Any, merge: bool
    ) -> "_Problem":
        grouping, n_items = Grouping.of(X[self.case]), len(self.items_)
        if n_items:
            grouping.refuse_repeats(items, self._items)
        positions, grouping, counts = self._observations(y, sample_weight, grouping)
        davidson, rows = self.draws == "davidson", grouping.rows
        if davidson and (large := _is_drawn(positions, grouping) & (grouping.sizes > 2)).any():
            raise InputError(
                f"Davidson's draws are between two items, but more tie in case "
                f'{grouping.name(large.argmax())}. Use draws="half" or "ignore".'
            )
        shared, own = self._shared(X)[:, rows], self._own(X)[:, rows]
        cases, evidence = Cases(grouping.starts, counts, items[rows], positions, shared, own), None
        # Without features and weights, equal cases are to be expected and count in full.
        if self.C == "auto" and (len(shared) or len(own) or sample_weight is not None):
            weights, evidence = weigh(self.C, *_as_rows(cases), counts)
            cases = cases._replace(weights=weights)
        batches = batches_of(cases, n_items, davidson, merge)
        objective = item_objective(cases, batches, n_items, davidson, unit_free=self.C == "auto")
        return _Problem(grouping, cases, counts, evidence, batches, objective)

    def _refuse_constant_features(self, problem: "_Problem") -> None:
        """A column of zeros is let through: a rare feature may be off in all of a fold."""
        varies = np.zeros(len(self._shared_names()), bool)
        for part in problem.objective.design.parts:
            varies |= part.features.shared.any(axis=(1, 2))
        usable = {source for source, own in zip(self._shared.sources, varies, strict=False) if own}
        for place, source in enumerate(self._shared.sources):
            if source not in usable and problem.cases.shared[place].any():
                raise InputError(
                    f"The feature {source!r} is constant within every case, so one coefficient for "
                    "all items would change nothing. List it under per_item, or drop the column."
                )

    def _why_no_optimum(self, problem: "_Problem") -> str | None:
        if len(self.items_):
            cause = gap_in_comparisons(*comparisons(problem.cases, problem.batches), self.items_)
            if cause:
                return cause
        design = problem.objective.design
        if np.isfinite(self.C) or design.is_intercept.all():
            return None
        direction = direction_of_recession(problem.objective, self._parameters)
        if not direction.any():
            return None
        own = design.by_label(direction)[1][0, :, :-1]
        own = own - np.median(own, axis=0) if own.size else own
        names = [f"{name}:{item}" for item in self.items_ for name in self.item_features_]
        moves = np.abs(np.append(direction[0, : len(self._shared_names())], own))
        return separation(prominent(self._shared_names() + names, moves), "the outcome")

    def _shared_names(self) -> list[str]:
        return self.features_ + ["draw"] * (self.draws == "davidson")

    def _estimate_and_root(
        self, X: Any, y: Any, sample_weight: Any, robust: bool, groups: Any
    ) -> tuple["_Problem", Floats]:
        X, items = self._known_columns(X)
        if items.min() < 0:
            raise InputError(intervals.OTHER_DATA)
        problem = self._problem(X, items, y, sample_weight, merge=not robust and groups is None)
        if groups is not None:
            groups = problem.grouping.per_case(intervals.number_clusters(groups, len(X)), "groups")
        fitted = self, self._parameters, problem.objective, problem.evidence
        return problem, intervals.estimate_and_root(*fitted, robust, groups)


class _Problem(NamedTuple):
    grouping: Grouping
    cases: Cases
    counts: Floats  # The cases' weights as given.
    evidence: Evidence | None
    batches: list[Batch]
    objective: Objective


def _log_shares(scores: Floats, grouping: Grouping) -> Floats:
    """Return the log softmax of sorted rows within their cases."""
    return scores - np.logaddexp.reduceat(scores, grouping.starts[:-1]).repeat(grouping.sizes)


def _is_drawn(positions: Floats, grouping: Grouping) -> np.ndarray:
    starts = grouping.starts[:-1]
    return np.fmin.reduceat(positions, starts) == np.fmax.reduceat(positions, starts)


def _as_rows(cases: Cases) -> tuple[Floats, Floats]:
    """Return one row of features and one target per case, which are equal for copies.

    The items count as part of the target, since the same items are bound to meet again.
    """
    features, starts = np.vstack([cases.shared, cases.own]), cases.starts[:-1]
    signatures = np.sin(1 + cases.items + np.sin(1 + np.arange(len(features))) @ features)
    totals = np.add.reduceat(features, starts, axis=1).T
    target = np.add.reduceat(signatures * np.cos(cases.positions), starts)
    return totals if len(features) else np.zeros((len(starts), 1)), target
