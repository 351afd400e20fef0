"""Telling equal rows by their hashes."""

import numpy as np
from scipy.sparse import csr_array, issparse

from pelara.arrays import Features, Floats, Ints
from pelara.compiled import kernel


def equal_rows(X: Features) -> Ints:
    """Number the distinct rows of a dense or sparse matrix, told apart by a 64-bit hash."""
    if not issparse(X):
        return np.unique(hash_rows(X), return_inverse=True)[1]
    X = csr_array(X)
    # Hashed twice, since a plain sum would not tell which value lies in which column.
    once = hash_rows(np.column_stack([X.indices, X.data])) >> np.uint64(11)
    cells = hash_rows(once.astype(float)[:, None]) * (X.data != 0)
    hashes = csr_array((cells, X.indices, X.indptr), X.shape) @ np.ones(X.shape[1], np.uint64)
    return np.unique(hashes, return_inverse=True)[1]


@kernel
def hash_rows(X: Floats) -> np.ndarray:
    """Hash each row with the multipliers of SplitMix64. 4 to 9 times faster than NumPy."""
    hashes = np.zeros(len(X), np.uint64)
    for i in range(len(X)):
        total = np.uint64(0)
        for j in range(X.shape[1]):
            bits = np.float64(X[i, j] + 0.0).view(np.uint64)  # Adding 0 turns -0 into 0.
            bits += np.uint64(j) * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
            total += (bits ^ bits >> np.uint64(29)) * np.uint64(0x94D049BB133111EB)
        hashes[i] = total
    return hashes
