"""LIBSVM text: a class, then index:value for each feature that is not zero."""

import io
from collections.abc import Iterator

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


class _NumberedLines(io.RawIOBase):
    """A file for scikit-learn's parser, whose errors do not say in which line they arose."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines = enumerate(lines, 1)
        self.numbers: list[int] = []
        self.current = ""

    def __next__(self) -> bytes:
        for number, line in self.lines:
            if content := line.partition("#")[0].strip():
                self.numbers.append(number)
                self.current = content
                return content.encode()
        raise StopIteration


def read_libsvm(data: bytes, entry: Entry) -> Table:
    """Features are named by their index in the file, whether that counts from 0 or from 1."""
    if "ranking" in entry:
        raise InputError("A LIBSVM file holds classes, not rankings.")
    source = _NumberedLines(text_lines(data))
    try:
        matrix, classes = load_svmlight_file(source, zero_based=True)
    except OverflowError as error:
        raise _index_too_large(source.numbers[-1]) from error
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            f"Row {source.numbers[-1]} is not a class number followed by index:value pairs "
            f"with rising indices ({error}): {source.current[:60]!r}"
        ) from error
    rows, first, end = np.array(source.numbers, int), matrix.indices.min(initial=1), matrix.shape[1]
    if end - 1 > limits.MAX_FEATURE_INDEX:
        row = np.searchsorted(matrix.indptr, matrix.indices.argmax(), "right") - 1
        raise _index_too_large(rows[row])
    if end - first <= NARROW_COLUMNS:
        named, indices = np.arange(first, end), matrix.indices - first
    else:
        named, indices = np.unique(matrix.indices, return_inverse=True)
    # The class has no name in the file, so any will do that is not a feature's number.
    name = "class" if str(entry.get("target", 0)).isdigit() else entry["target"]
    table = Table.of([Column(name, pa.chunked_array([classes]), rows)], rows)
    table.entry = {"target": entry.get("target", name)}
    table.matrix = csr_array((matrix.data, indices, matrix.indptr), shape=(len(rows), len(named)))
    table.matrix_names = named.astype(str).tolist()
    if (n_unused := end - first - len(named)) and not is_new(entry):
        table.notes.left_out(f"{n_unused:,} features that are zero in every row")
    return table


def _index_too_large(row: int) -> InputError:
    return InputError(
        f"Row {row} has a feature index above the limit of {limits.MAX_FEATURE_INDEX:,}."
    )
