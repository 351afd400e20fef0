"""The Plackett-Luce model for a long table, with one row for each item on offer in a case.

    v = exp(<beta, shared features> + <w_item, per-item features> + b_item)
    P(the item is first in its case) = v / sum of v over the case

A ranking is a sequence of such choices. This covers conditional and rank-ordered logit (McFadden
1974; Beggs, Cardell and Hausman 1981), and the model of Bradley and Terry (1952).
"""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pelara.arrays import Floats, Ints
from pelara.errors import InputError, listing
from pelara.estimators import intervals
from pelara.estimators.item_problem import ItemProblem
from pelara.estimators.linear import record_outcome
from pelara.estimators.long_table import Grouping, Roles, read_outcomes
from pelara.estimators.parameters import require_among
from pelara.solver.existence import comparison_groups
from pelara.solver.linear import MAX_ITER, fit_linear


class ItemRanker(BaseEstimator):
    """Choices, races and matches among items that vary from case to case. `fit` gives the layout.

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
        """Learn from a long table, with a row for each item on offer in a case.

        Args:
            X: A data frame of n rows. Each column but `case` and `item` is a feature, and text is a
                category. The rows of a case need not be adjacent.
            y: (n,) booleans or 0 and 1 for "was chosen", or else positions within the case: 1 is
                best, equal is tied, and NaN is unobserved.
            sample_weight: (n,), equal within a case. It counts cases.
        """
        require_among(self, draws=("half", "davidson", "ignore"))
        roles, X, items = Roles.learn(X, self.case, self.item, self.per_item)
        intervals.place_of_reference(self.reference, roles.items)
        problem = ItemProblem(roles, (X, items, y, sample_weight), self.C, self.draws, merge=True)
        problem.refuse_constant_features()
        if self.C != "auto":  # That judges the fit against the plain start.
            problem.improve_start()
        objective, self._roles, self.items_ = problem.objective, roles, roles.items
        self.features_, self.item_features_ = roles.shared.names, roles.own.names
        fit = fit_linear(objective, self.C, self.tol, self.max_iter, problem.evidence)
        self._parameters, self.intercept_ = fit.parameters, fit.intercept
        n_shared, davidson = len(self.features_), self.draws == "davidson"
        self.coef_, self.draw_ = fit.coef[:n_shared], fit.coef[n_shared] if davidson else None
        shape = len(self.items_), len(self.item_features_)
        self.item_coef_ = fit.coef[n_shared + davidson :].reshape(shape)
        self.log_likelihood_ = -float(objective.evaluate(fit.parameters)[0][0])
        cause = None if self.C == "auto" else problem.why_no_optimum(fit)
        record_outcome(self, fit, cause)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the (n,) log skills of the rows of X. An unseen item has average effects."""
        return self._scores(X)[0]

    def predict_proba(self, X: Any) -> Floats:
        """Return the chance, (n,), that the item in each row of X is first in its case.

        With `draws="davidson"`, what the two rows of a match leave to 1 is the chance of a draw.
        """
        scores, grouping = self._scores(X)
        ordered, sizes = np.exp(_log_softmax(scores[grouping.rows], grouping)), grouping.sizes
        if self.draw_ is not None:
            tied = np.exp(self.draw_) * np.multiply.reduceat(ordered, grouping.starts[:-1]) ** 0.5
            ordered /= 1 + np.repeat(tied * (sizes == 2), sizes)
        scores[grouping.rows] = ordered
        return scores

    def predict(self, X: Any) -> Ints:
        """Return the (n,) positions of X's rows in their cases. Of equals, the earlier leads."""
        scores, grouping = self._scores(X)
        firsts, positions = grouping.starts[:-1].repeat(grouping.sizes), np.empty(len(scores), int)
        order = np.lexsort((-scores[grouping.rows], firsts))
        places = np.arange(len(scores))
        positions[places[grouping.rows][order]] = places - firsts + 1
        return positions

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return minus the mean log loss of each case's first item; tied ones share the case.

        X, y and `sample_weight` have n rows, as for `fit`.
        """
        scores, grouping = self._scores(X)
        positions, grouping, weights = read_outcomes(y, sample_weight, grouping, self.draws)
        starts, sizes = grouping.starts[:-1], grouping.sizes
        first = positions == np.minimum.reduceat(positions, starts).repeat(sizes)
        totals = np.add.reduceat(_log_softmax(scores[grouping.rows], grouping) * first, starts)
        return float(np.average(totals / np.add.reduceat(1.0 * first, starts), weights=weights))

    def summary(
        self, X: Any, y: Any, sample_weight: Any = None, *, robust: bool = False, groups: Any = None
    ) -> pd.DataFrame:
        """Return `estimate`, `std_error`, `lower`, `upper` (95%) and `p_value` for each term.

        Give the X, y and `sample_weight` of the fit. Terms are named like `price`, `income:bus` and
        `intercept:bus`. With `robust`, errors hold even if the model is wrong. `groups`, (n,),
        makes them hold where cases of one group, such as a person, depend on each other.
        """
        problem, rows = self._estimate_and_root(X, y, sample_weight, robust, groups)
        reference = intervals.place_of_reference(self.reference, self.items_)
        names = problem.shared_names, self.item_features_
        return intervals.summary_table(problem.objective, rows, *names, self.items_, reference)

    def leaderboard(
        self, X: Any, y: Any, sample_weight: Any = None, *, robust: bool = False, groups: Any = None
    ) -> pd.DataFrame:
        """Rank the items. X, y, `sample_weight`, `robust` and `groups` are as for `summary`.

        Each has a row, best first, with `skill` (its effect at average features; mean 0) and the
        95% interval `lower` to `upper`, `rank` with its interval `best_rank` to `worst_rank`, and
        the number of `cases`. Items that never meet, not even through others, are centred and
        ranked apart, and then a column `group` numbers these groups by size.
        """
        if self.item is None:
            raise InputError("A leaderboard needs item effects, but item is None.")
        problem, rows = self._estimate_and_root(X, y, sample_weight, robust, groups)
        cases, n_items = problem.cases, len(self.items_)
        apart = comparison_groups(*problem.comparisons, n_items, "weak")
        if apart.any():
            warnings.warn(
                f"The items form {apart.max() + 1} groups that never meet, and each is ranked on "
                f"its own. Outside the largest are {listing(self.items_[apart > 0])}.",
                stacklevel=2,
            )
        counts = np.bincount(cases.items, problem.counts.repeat(np.diff(cases.starts)), n_items)
        skills = problem.objective.design.split(rows)[1][:, :, -1]
        items = pd.Index(self.items_, name=self.item, tupleize_cols=False)
        return intervals.leaderboard_table(skills, items, apart, counts)

    def _scores(self, X: Any) -> tuple[Floats, Grouping]:
        check_is_fitted(self, "coef_")
        X, items = self._roles.match(X)
        scores = self.coef_ @ self._roles.shared(X)
        if len(self.items_):
            own = np.einsum("ij,ji->i", self.item_coef_[items], self._roles.own(X))
            scores += np.where(items >= 0, own + self.intercept_[items], 0.0)
        return scores, Grouping.of(X[self._roles.case])

    def _estimate_and_root(
        self, X: Any, y: Any, sample_weight: Any, robust: bool, groups: Any
    ) -> tuple[ItemProblem, Floats]:
        check_is_fitted(self, "coef_")
        X, items = self._roles.match(X)
        if items.min() < 0:
            raise InputError(intervals.OTHER_DATA)
        data, merge = (X, items, y, sample_weight), not robust and groups is None
        problem = ItemProblem(self._roles, data, self.C, self.draws, merge)
        if groups is not None:
            groups = problem.grouping.per_case(
                intervals.number_clusters(groups, len(items)), "groups"
            )
        fitted = self, self._parameters, problem.objective, problem.evidence
        return problem, intervals.estimate_and_root(*fitted, robust, groups)


def _log_softmax(scores: Floats, grouping: Grouping) -> Floats:
    """Return the log softmax of sorted rows within their cases."""
    return scores - np.logaddexp.reduceat(scores, grouping.starts[:-1]).repeat(grouping.sizes)
