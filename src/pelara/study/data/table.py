"""The cells of a file, in the one shape that every format is read into."""

import difflib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from pelara.arrays import Bools, Ints
from pelara.errors import InputError
from pelara.study.data import limits

# Sparse features become ordinary columns if they are this few, and well filled or small.
_NARROW_COLUMNS, _CELLS_PER_VALUE, _SMALL_CELLS = 1_000, 10, 100_000
_INVISIBLE = dict.fromkeys([0, 0x200B, 0x200E, 0x200F, 0xFEFF])
_PLAIN = _INVISIBLE | {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # from full width


@dataclass
class Column:
    """Text or typed cells, and the row of the file that each came from."""

    name: str
    cells: pa.ChunkedArray
    rows: Ints

    def place(self, index: int | np.integer) -> str:
        return f"row {self.rows[index]}, column {self.name!r}"

    def quote(self, index: int | np.integer) -> str:
        """A cell and its place, for a message."""
        return f"{str(self.cells[int(index)].as_py())[:60]!r} in {self.place(index)}"


@dataclass
class Table:
    """Named columns, and the notes taken while reading them.

    rows: each row's number as an editor or spreadsheet shows it.
    matrix: further, sparse features.
    implied: entry keys that the file supplies by itself, such as the target of a LIBSVM file.
    nominal: columns that the file declares to be categories.
    may_group_with_points: 1.234 may be a thousand and more, as where semicolons separate cells.
    read_as, left_out: sentences for the report.
    """

    cells: dict[str, pa.ChunkedArray]
    rows: Ints
    matrix: csr_array | None = None
    implied: dict[str, Any] = field(default_factory=dict)
    nominal: set[str] = field(default_factory=set)
    may_group_with_points: bool = False
    repeated_names: set[str] = field(default_factory=set)
    read_as: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def column(self, name: str) -> Column:
        return Column(name, self.cells[name], self.rows)

    def pop(self, name: str) -> Column:
        return Column(name, self.cells.pop(name), self.rows)

    def find(self, name: str, key: str) -> str:
        """The column that the user means, in any letter case and spacing."""
        if name in self.cells:
            matches = [name]
        else:
            matches = [known for known in self.cells if name_key(known) == name_key(name)]
        if not matches:
            raise no_such_column(name, key, list(self.cells))
        if len(matches) > 1 or matches[0] in self.repeated_names:
            raise InputError(f"`{key}` names {name!r}, but several columns have that name.")
        return matches[0]

    def leave_out(self, unwanted: Bools, reason: str | None) -> None:
        """Remove rows. Only rows that hold nothing may go without a reason."""
        if not unwanted.any():
            return
        if reason:
            self.left_out.append(f"{describe_rows(self.rows[unwanted])}: {reason}.")
        kept = pa.array(~unwanted)
        for name in self.cells:
            self.cells[name] = self.cells[name].filter(kept)
        self.rows = self.rows[~unwanted]
        if self.matrix is not None:
            self.matrix = self.matrix[~unwanted]

    def add_sparse(self, matrix: csr_array, names: Sequence[str] | None = None) -> None:
        """Add features from a sparse format, as ordinary columns if they are few and well filled.

        Without `names`, columns are named by their number, from 1.
        """
        n_rows, width = matrix.shape
        most_cells = max(_CELLS_PER_VALUE * matrix.nnz, _SMALL_CELLS)
        if width <= _NARROW_COLUMNS and n_rows * width <= most_cells:
            names = names or [str(index + 1) for index in range(width)]
            for name, values in zip(names, matrix.T.toarray(order="C"), strict=True):
                self.cells[name] = pa.chunked_array([values])
            return
        used, indices = np.unique(matrix.indices, return_inverse=True)
        if len(used) < width:
            self.left_out.append(f"{width - len(used):,} features that are zero in every row.")
        parts = (matrix.data, indices.astype(np.int32), matrix.indptr.astype(np.int32))
        self.matrix = csr_array(parts, shape=(n_rows, len(used)))


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_columns > limits.MAX_COLUMNS or n_rows * n_columns > limits.MAX_CELLS:
        raise InputError(
            f"The table has {n_rows:,} rows and {n_columns:,} columns. The limits are "
            f"{limits.MAX_COLUMNS:,} columns and {limits.MAX_CELLS:,} cells."
        )


def check_label_count(count: int) -> None:
    if count > limits.MAX_LABELS:
        raise InputError(f"There are {count:,} labels, and the limit is {limits.MAX_LABELS:,}.")


def tidy(text: str) -> str:
    """One spelling for accents, full-width letters and spaces."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFC", text).translate(_PLAIN)
    return " ".join(text.split())


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, spaces and underscores."""
    return tidy(name.replace("_", " ")).casefold()


def no_such_column(name: str, key: str, names: list[str]) -> InputError:
    by_key = {name_key(known): known for known in names}
    nearest = difflib.get_close_matches(name_key(name), by_key, n=1)
    hint = f"Did you mean {by_key[nearest[0]]!r}?" if nearest else f"There are {listing(names)}."
    return InputError(f"`{key}` names {name!r}, but there is no such column. {hint}")


def listing(values: Sequence[object], limit: int = 12) -> str:
    shown = ", ".join(repr(value)[:60] for value in values[:limit])
    return shown + (f" and {len(values) - limit:,} more" if len(values) > limit else "")


def describe_rows(rows: Ints) -> str:
    return f"Row{'s' * (len(rows) > 1)} {listing(rows.tolist(), 5)}"
