"""The public encoder, which the pipeline also puts before every method that needs numbers."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from pelara.arrays import Features
from pelara.encoding.coding import Coding, SparseCoding
from pelara.encoding.columns import Cells, Columns, as_table
from pelara.errors import InputError

MAX_LEVELS = 100
MAX_DENSE_INDICATORS = 50_000_000


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a pandas or polars frame, an array or a sparse matrix into finite numbers.

    - A number, boolean, duration or time of day is standardised. An empty cell becomes the mean,
      and is marked in an extra column if its column had empty cells in training.
    - Text counts as numbers if it is written like -2.5, apart from gaps such as "?" or "NA" and a
      few remarks such as "<0.5". Bare digits are codes, unless a gap's mark stands among them.
    - A wild number, such as 1e20 or -9999 for "unknown", counts as empty: one that lies over 100
      times as far from its column's median as all ordinary ones, unless there are more than 8
      such values and they are over 5% of the distinct ones. A column whose far values have several
      sizes, or that trails off over 100,000 median deviations, is put on a logarithmic scale.
    - A date becomes four such numbers: the day, the day of the year, the weekday and the hour.
      Text counts as dates if all of it is written like 2024-01-31.
    - Other text, or a category, becomes one 0/1 column for each of its 100 most frequent levels
      that occur at least twice; "empty" counts as a level. Rare and unseen levels are all zeros.
    - A sparse matrix stays sparse: columns are divided by their largest magnitude, and an empty
      or wild cell becomes 0.

    A frame's columns are found by name, so their order and further columns do not matter.
    A `ColumnTransformer` could do much the same, but takes about twice as long.

    >>> import pandas as pd
    >>> train = pd.DataFrame({"age": [20, 40, None, None], "job": ["a", "a", "b", "b"]})
    >>> encoder = TableEncoder().fit(train)
    >>> encoder.get_feature_names_out().tolist()
    ['age', 'age_empty', 'job=a', 'job=b']
    >>> encoder.transform(pd.DataFrame({"job": ["b", "new"], "age": [50, None]}))
    array([[2., 0., 0., 1.],
           [0., 1., 0., 0.]])
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn the columns' kinds, means, scales and levels from X, (n, d). y is ignored."""
        self._learn(X)
        return self

    def fit_transform(self, X: Any, y: object = None) -> Features:
        """Return `fit(X, y).transform(X)`, (n, encoded features), but read X only once."""
        return self._encode(self._learn(X))

    def transform(self, X: Any) -> Features:
        """Return the rows of X, (n, d), as (n, encoded features).

        They are dense unless the training input was sparse, or its 0/1 columns would have held
        more than 50 million cells.
        """
        if not hasattr(self, "columns_"):
            check_is_fitted(self)
        if self.columns_ is None:
            return self._encode(self._as_sparse(X, reset=False))
        return self._encode(self.columns_.read(self.columns_.select(X, type(self).__name__)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the encoded columns, like `age_empty` and `job=cook`, after any `input_features`."""
        check_is_fitted(self)
        if input_features is None:
            default = [f"x{place}" for place in range(self.n_features_in_)]
            input_features = getattr(self, "feature_names_in_", default)
        if len(names := list(input_features)) != self.n_features_in_:
            raise InputError(f"input_features should have length equal to {self.n_features_in_}.")
        if self.columns_ is None:
            return np.array(names, object)
        result = self.columns_.number_names(names)
        result += [f"{result[place]}_empty" for place in self.coding_.incomplete]
        categories = zip(self.columns_.categories.items(), self.coding_.frequent, strict=True)
        for (place, category), codes in categories:
            endings = ["_empty" if level is None else f"={level}" for level in category.levels]
            result += [names[place] + endings[code] for code in codes]
        return np.array(result, object)

    def _learn(self, X: Any) -> Cells | csr_array:
        self.columns_: Columns | None = None
        if issparse(X):
            self.sparse_coding_ = SparseCoding(matrix := self._as_sparse(X, reset=True))
            return matrix
        self.columns_ = Columns(table := as_table(X))
        self.columns_.describe(self)
        self.coding_ = Coding(cells := self.columns_.read(table), MAX_LEVELS)
        n_indicators = self.coding_.width - self.coding_.n_numbers
        self.sparse_output_ = len(table) * n_indicators > MAX_DENSE_INDICATORS
        return cells

    def _encode(self, cells: Cells | csr_array) -> Features:
        if not isinstance(cells, Cells):
            return self.sparse_coding_(cells)
        return self.coding_.sparse(cells) if self.sparse_output_ else self.coding_.dense(cells)

    def _as_sparse(self, X: Any, reset: bool) -> csr_array:
        matrix = check_array(X, "csr", dtype=np.float64, ensure_all_finite="allow-nan")
        return csr_array(validate_data(self, matrix, reset=reset, skip_check_array=True))
