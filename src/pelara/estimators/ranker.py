"""What all label rankers share: their target, label names, score and scikit-learn tags."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from pelara.arrays import Floats, Ints
from pelara.errors import InputError
from pelara.metrics.rankings import kendall_tau
from pelara.rankings.labels import as_frame, frame_library, in_label_order, labels_of
from pelara.rankings.positions import check_rankings, dense_positions, from_scores


class RankerMixin:
    """Base of the label rankers. It goes before `BaseEstimator` in the list of bases.

    Attributes:
        labels_: The column names of the training target, or 0 to K - 1 if it had none.
        n_labels_: The number K of labels.
    """

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return `kendall_tau` of the (n, K) y and `predict(X)`, weighted by `sample_weight`."""
        return kendall_tau(y, self.predict(X), sample_weight=sample_weight)  # type: ignore[attr-defined]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags

    def _fit_rankings(self, Y: Any, n_rows: int) -> Floats:
        """Record the labels, and return the target as dense positions."""
        positions = _one_per_row(Y, n_rows)
        self.n_labels_ = positions.shape[1]
        self.labels_ = labels_of(Y, self.n_labels_).to_numpy()
        self._frame_library = frame_library(Y)
        return positions

    def _query_rankings(self, Y: Any, n_rows: int) -> Floats:
        """Return rankings to be judged as dense positions. A single one serves every row."""
        Y = in_label_order(Y.to_frame().T if isinstance(Y, pd.Series) else Y, self.labels_)
        if isinstance(Y, Sequence | np.ndarray) and len(Y) and np.ndim(Y[0]) == 0:
            Y = np.reshape(Y, (1, -1))
        positions = check_rankings(Y)
        if len(positions) == 1:
            positions = positions.repeat(n_rows, axis=0)
        positions = _one_per_row(positions, n_rows)
        if positions.shape[1] != self.n_labels_:
            raise InputError(
                f"The rankings have {positions.shape[1]} labels, not {self.n_labels_}."
            )
        return positions

    def _labelled(self, values: Floats, X: Any = None) -> Any:
        """Return a frame like the training target if that was one, with the rows of X."""
        return as_frame(values, self.labels_, self._frame_library, X)

    def _ranked(self, scores: Floats, X: Any = None) -> Any:
        """Turn (n, K) scores into what `predict` returns: complete rankings without ties."""
        return self._labelled(from_scores(scores, break_ties=True), X)


def _one_per_row(Y: Any, n_rows: int) -> Floats:
    positions = check_rankings(Y)
    if len(positions) != n_rows:
        raise InputError(f"There are {len(positions)} rankings, but X has {n_rows} rows.")
    return dense_positions(positions)


def informative_rows(positions: Floats, weights: Floats) -> Ints:
    """Return the rows that have weight and order a pair, or else the heaviest row."""
    has_second_place = np.einsum("ij->i", positions == 2)  # Quicker than any; positions are dense.
    rows = np.flatnonzero(has_second_place & (weights > 0))
    return rows if rows.size else np.array([weights.argmax()])
