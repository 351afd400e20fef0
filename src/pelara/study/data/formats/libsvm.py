"""LIBSVM text: a class, then index:value for each feature that is not zero."""

import io
import re

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from sklearn.datasets import load_svmlight_file

from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.entries import Entry, is_new
from pelara.study.data.features import NARROW_COLUMNS
from pelara.study.data.table import Column, Table
from pelara.study.data.text import text_lines

_TOO_HIGH = f"has a feature index above the limit of {limits.MAX_FEATURE_INDEX:,}."


def read_libsvm(data: bytes, entry: Entry) -> Table:
    """Features are named by their index in the file, whether that counts from 0 or from 1."""
    if "ranking" in entry:
        raise InputError("A LIBSVM file holds classes, not rankings.")
    lines = enumerate(text_lines(data), 1)
    rows = np.array([number for number, line in lines if line.partition("#")[0].strip()], int)
    matrix, classes = _parse(re.sub(rb"\r\n?", b"\n", data))
    first, end = matrix.indices.min(initial=1), matrix.shape[1]
    if end - 1 > limits.MAX_FEATURE_INDEX:
        raise InputError(f"Row {rows[matrix.tocoo().row[matrix.indices.argmax()]]} {_TOO_HIGH}")
    if end - first <= NARROW_COLUMNS:
        numbers, indices = np.arange(first, end), matrix.indices - first
    else:
        numbers, indices = np.unique(matrix.indices, return_inverse=True)
    # The class has no name in the file, so any will do that is not a feature's number.
    name = "class" if str(entry.get("target", 0)).isdigit() else entry["target"]
    table = Table.of([Column(name, pa.chunked_array([classes]), rows)], rows)
    table.entry = {"target": entry.get("target", name)}
    table.matrix = csr_array((matrix.data, indices, matrix.indptr), shape=(len(rows), len(numbers)))
    table.matrix_names = numbers.astype(str).tolist()
    if (n_unused := end - first - len(numbers)) and not is_new(entry):
        table.notes.left_out(f"{n_unused:,} features that are zero in every row")
    return table


def _parse(data: bytes) -> tuple[csr_array, np.ndarray]:
    """The parser's errors name no line, but it stops behind the faulty one."""
    try:
        return load_svmlight_file(file := io.BytesIO(data), zero_based=True)
    except (OverflowError, ValueError) as error:
        row = data.count(b"\n", 0, file.tell() - 1) + 1
        reason = f"is not a class number followed by index:value with rising indices: {error}"
        reason = _TOO_HIGH if isinstance(error, OverflowError) else reason
        raise InputError(f"Row {row} {reason}") from error
