"""The public encoder, which the pipeline also puts before every method that needs numbers."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from pelara.arrays import Features, Floats
from pelara.encoding.coding import Coding
from pelara.encoding.columns import Columns, as_table
from pelara.encoding.wild_values import GAP, MOST_WILD, Fences
from pelara.errors import InputError

MAX_LEVELS = 100
MAX_DENSE_INDICATORS = 50_000_000
_FEW_ENTRIES = 10  # So few in a sparse column cannot show what is ordinary.


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a pandas or polars frame, an array or a sparse matrix into finite numbers.

    - A number, boolean or duration is standardised. An empty cell becomes the mean, and is marked
      in an extra column if its column had empty cells in training. Text counts as numbers if all
      of it is written like -2.5, but bare digits are codes.
    - A wild number, such as 1e20 or -9999 for "unknown", counts as empty: one that lies over 100
      times as far from its column's median as all ordinary ones, unless there are more than 8
      such values and they are over 5% of the distinct ones. A column that trails off over more
      than 100,000 median deviations is put on a logarithmic scale.
    - A date becomes four such numbers: the day, the day of the year, the weekday and the hour.
      Text counts as dates if all of it is written like 2024-01-31.
    - Other text, or a category, becomes one 0/1 column for each of its 100 most frequent levels
      that occur at least twice; "empty" counts as a level. Rare and unseen levels are all zeros.
    - A sparse matrix stays sparse: columns are divided by their largest magnitude, and an empty
      or wild cell becomes 0.

    A frame's columns are found by name, so their order and further columns do not matter.
    A `ColumnTransformer` could do much the same, but takes 1.2 to 10 times as long.

    Examples:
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
        """Learn the columns' kinds, means, scales and levels from X, (n, features)."""
        self.columns_: Columns | None = None
        if issparse(X):
            self.scale_, self.limit_ = _sparse_scales(self._as_sparse(X, reset=True))
            return self
        table = as_table(X)
        self.columns_ = Columns(table)
        self.columns_.describe(self)
        self.coding_ = Coding(self.columns_.read(table), MAX_LEVELS)
        n_indicators = self.coding_.width - self.coding_.n_numbers
        self.sparse_output_ = len(table) * n_indicators > MAX_DENSE_INDICATORS
        return self

    def transform(self, X: Any) -> Features:
        """Return the encoded rows, (n, encoded features).

        They are dense unless the training input was sparse, or its 0/1 columns would have held
        more than 50 million cells.
        """
        if not hasattr(self, "columns_"):
            check_is_fitted(self)
        if self.columns_ is None:
            matrix = self._as_sparse(X, reset=False)
            is_known = np.abs(matrix.data) <= self.limit_[matrix.indices]
            values = np.where(is_known, matrix.data, 0) / self.scale_[matrix.indices]
            return csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)
        cells = self.columns_.read(self.columns_.select(X, type(self).__name__))
        return self.coding_.sparse(cells) if self.sparse_output_ else self.coding_.dense(cells)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the encoded columns' names, such as `age`, `age_empty` and `job=cook`."""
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

    def _as_sparse(self, X: Any, reset: bool) -> csr_array:
        matrix = check_array(X, "csr", dtype=np.float64, ensure_all_finite="allow-nan")
        return csr_array(validate_data(self, matrix, reset=reset, skip_check_array=True))


def _sparse_scales(matrix: csr_array) -> tuple[Floats, Floats]:
    """Return each column's largest ordinary magnitude, and the one beyond which a cell is wild."""
    sizes, largest = np.abs(matrix.data), np.zeros(matrix.shape[1])
    least, limits = np.full((2, matrix.shape[1]), np.inf)
    np.fmax.at(largest, matrix.indices, sizes)
    np.fmin.at(least, matrix.indices, np.where(sizes > 0, sizes, np.inf))
    is_full = np.bincount(matrix.indices, minlength=len(least)) > _FEW_ENTRIES
    far = np.flatnonzero(is_full & (largest / GAP > least))
    columns = abs(matrix[:, far]).tocsc()
    for place, own in zip(far, np.split(columns.data, columns.indptr[1:-1]), strict=False):
        limits[place] = Fences(np.append(0, own)[:, None], most_wild=MOST_WILD).high[0]
        largest[place] = own[own <= limits[place]].max()
    return np.where(largest > 0, largest, 1), limits
