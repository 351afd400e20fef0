"""The cells of a file, in the one shape that every format is read into.

A column's Arrow type says what the file declares: numbers are numbers, a dictionary holds levels
that stay as they are, and text is left to our rules.
"""

import difflib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from pelara.arrays import Bools, Floats, Ints
from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.notes import Notes, listing

_INVISIBLE = dict.fromkeys([0, 0x200B, 0x200E, 0x200F, 0xFEFF])
_PLAIN = _INVISIBLE | {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # from full width
_READABLE = (pa.types.is_string, pa.types.is_floating, pa.types.is_integer, pa.types.is_dictionary)


@dataclass(frozen=True)
class Column:
    """Cells, and the row of the file that each came from.

    stored: where a workbook has numbers among text, their values, and NaN elsewhere.
    """

    name: str
    cells: pa.ChunkedArray
    rows: Ints
    stored: Floats | None = None

    @property
    def is_text(self) -> bool:
        return pa.types.is_string(self.cells.type)

    @property
    def is_declared(self) -> bool:
        return pa.types.is_dictionary(self.cells.type)

    @property
    def is_empty(self) -> Bools:
        return self.cells.is_null(nan_is_null=True).to_numpy()

    def as_text(self) -> "Column":
        return replace(self, cells=self.emptied(self.is_empty).cells.cast(pa.string()))

    def emptied(self, unwanted: Bools) -> "Column":
        return replace(self, cells=emptied(self.cells, unwanted))

    def distinct(self) -> tuple[Ints, pa.Array]:
        """Each cell's index into the distinct texts, of which null may be one."""
        encoded = self.as_text().cells.combine_chunks().dictionary_encode("encode")
        return encoded.indices.to_numpy(), encoded.dictionary

    def place(self, index: int | np.integer) -> str:
        return f"row {self.rows[index]}, column {self.name!r}"

    def quote(self, index: int | np.integer) -> str:
        """A cell and its place, for a message."""
        return f"{str(self.cells[int(index)].as_py())[:60]!r} in {self.place(index)}"

    def require(self, filled: Bools) -> None:
        if not filled.all():
            raise InputError(
                f"The cell in {self.place(filled.argmin())} is empty. Every row needs one."
            )


@dataclass
class Table:
    """Named columns, and the notes taken while reading them.

    rows: each row's number as an editor or spreadsheet shows it.
    matrix, matrix_names: further, sparse features.
    stored: see `Column`.
    implied: entry keys that the file supplies by itself, such as the target of a LIBSVM file.
    index: columns that the file declares to be the names of its rows.
    may_group_with_points: 1.234 may be a thousand and more, as where semicolons separate cells.
    """

    cells: dict[str, pa.ChunkedArray]
    rows: Ints
    matrix: csr_array | None = None
    matrix_names: list[str] = field(default_factory=list)
    stored: dict[str, Floats] = field(default_factory=dict)
    implied: dict[str, Any] = field(default_factory=dict)
    index: set[str] = field(default_factory=set)
    may_group_with_points: bool = False
    repeated_names: set[str] = field(default_factory=set)
    notes: Notes = field(default_factory=Notes)

    def column(self, name: str) -> Column:
        kind = self.cells[name].type
        if not any(is_kind(kind) for is_kind in _READABLE):
            raise InputError(
                f"Column {name!r} holds {kind}, not numbers or text. List it under `drop`."
            )
        return Column(name, self.cells[name], self.rows, self.stored.get(name))

    def find(self, name: str, key: str) -> str:
        """The column that the user means, in any letter case and spacing."""
        known = [*self.cells, *self.matrix_names] if name not in self.cells else [name]
        matches = [name] if name in known else [k for k in known if name_key(k) == name_key(name)]
        if not matches:
            raise no_such_column(name, key, known)
        if len(matches) > 1 or matches[0] in self.repeated_names:
            raise InputError(f"`{key}` names {name!r}, but several columns have that name.")
        return matches[0]

    def leave_out(self, unwanted: Bools, reason: str | None) -> None:
        """Remove rows. Only rows that hold nothing may go without a reason."""
        if not unwanted.any():
            return
        if reason:
            self.notes.left_out(f"{describe_rows(self.rows[unwanted])}: {reason}")
        kept = pa.array(~unwanted)
        for name in self.cells:
            self.cells[name] = self.cells[name].filter(kept)
        self.stored = {name: values[~unwanted] for name, values in self.stored.items()}
        self.rows = self.rows[~unwanted]
        if self.matrix is not None:
            self.matrix = self.matrix[~unwanted]

    def sparse_columns(self, names: Sequence[str]) -> csr_array:
        """These columns of the matrix. One that it lacks is zero."""
        assert self.matrix is not None
        parts = (self.matrix.data, self.matrix.indices, self.matrix.indptr)
        padded = csr_array(parts, shape=(len(self.rows), len(self.matrix_names) + 1))
        return padded[:, pd.Index(self.matrix_names, dtype=object).get_indexer(names)]

    def spread(self, names: Sequence[str]) -> None:
        """Turn columns of the matrix into ordinary ones."""
        if self.matrix is None or not names:
            return
        for name, values in zip(names, self.sparse_columns(names).T.toarray("C"), strict=True):
            self.cells[name] = pa.chunked_array([values])
        rest = [name for name in self.matrix_names if name not in self.cells]
        self.matrix, self.matrix_names = self.sparse_columns(rest) if rest else None, rest


def emptied(cells: Any, unwanted: Bools) -> Any:
    """Make cells null. Before pyarrow 24, `if_else` corrupts slices of text."""
    return cells.take(pa.array(np.arange(len(cells)), mask=unwanted)) if unwanted.any() else cells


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
    """Equal for names that differ in case, spaces, underscores, WEKA's quotes or NumPy's "# "."""
    return tidy(name.replace("_", " ")).removeprefix("# ").strip("'").casefold()


def no_such_column(name: str, key: str, names: list[str]) -> InputError:
    by_key = {name_key(known): known for known in names[: limits.MAX_COLUMNS]}
    nearest = difflib.get_close_matches(name_key(name), by_key, n=1)
    hint = f"Did you mean {by_key[nearest[0]]!r}?" if nearest else f"There are {listing(names)}."
    return InputError(f"`{key}` names {name!r}, but there is no such column. {hint}")


def describe_rows(rows: Ints) -> str:
    return f"Row{'s' * (len(rows) > 1)} {listing(rows.tolist(), 5)}"
