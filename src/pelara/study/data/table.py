"""The cells of a file, in the one shape that every format is read into.

A column's Arrow type says what the file declares: numbers are numbers, a dictionary holds levels
that stay as they are, and text is left to our rules.
"""

import difflib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from pelara.arrays import Bools, Floats, Ints
from pelara.errors import InputError, listing
from pelara.study.data import limits
from pelara.study.data.entries import Entry
from pelara.study.data.notes import Notes, with_noun

_INVISIBLE = dict.fromkeys([0, 0x200B, 0x200E, 0x200F, 0xFEFF])
_PLAIN = _INVISIBLE | {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # from full width


class Notation(NamedTuple):
    """How a file, or one of its columns, writes numbers and dates.

    marks: the decimal marks that some cell uses beyond doubt, or else the one that is `stated`.
    delimiter: what separates the cells, in a text file.
    unit: what stands before and after each number, if a training file has shown that.
    """

    marks: frozenset[str] = frozenset()
    stated: bool = False
    delimiter: str | None = None
    unit: tuple[str, str] | None = None
    date_form: str | None = None

    @property
    def may_group_with_points(self) -> bool:
        """Whether 1.234 may be a thousand and more."""
        return self.delimiter == ";" or "," in self.marks


@dataclass(frozen=True)
class Column:
    """Cells, and the row of the file that each came from.

    stored: where a workbook has numbers among text, their values, and NaN elsewhere.
    is_index: the file declares it to hold the names of its rows.
    """

    name: str
    cells: pa.ChunkedArray
    rows: Ints
    stored: Floats | None = None
    is_index: bool = False

    @property
    def is_text(self) -> bool:
        return pa.types.is_string(self.cells.type)

    @property
    def is_declared(self) -> bool:
        return pa.types.is_dictionary(self.cells.type)

    @property
    def is_empty(self) -> Bools:
        return self.cells.is_null(nan_is_null=True).to_numpy()

    @property
    def text(self) -> pa.ChunkedArray:
        return self.cells if self.is_text else emptied(self.cells, self.is_empty).cast(pa.string())

    def emptied(self, unwanted: Bools) -> Self:
        return replace(self, cells=emptied(self.cells, unwanted))

    def distinct(self) -> tuple[Ints, pa.Array]:
        """Each cell's index into the distinct texts, of which null may be one."""
        encoded = self.text.combine_chunks().dictionary_encode("encode")
        return encoded.indices.to_numpy(), encoded.dictionary

    def quote(self, where: Any) -> str:
        """For a message: the cell with this index, or the first of a mask, and its place."""
        index = int(where.argmax() if np.ndim(where) else where)
        cell = self.cells[index].as_py()
        shown = "The cell" if cell is None else repr(str(cell)[:60])
        return f"{shown} in row {self.rows[index]}, column {self.name!r}"

    def refuse(self, where: Bools, reason: str = "is empty. Every row needs one.") -> None:
        """Name the first of these cells, if there is any."""
        if where.any():
            raise InputError(f"{self.quote(where)} {reason}")


@dataclass
class Table:
    """Named columns, and all that is known of how to read them.

    rows: each row's number as an editor or spreadsheet shows it.
    entry: the user's keys, and those that the file implies, such as the target of a LIBSVM file.
    roles: the columns that the entry names, by its key, once `take_roles` has set them aside.
    matrix, matrix_names: further, sparse features.
    per_row: fields of the `Dataset` that come with the source, such as weights.
    origin: the file's name, format, hash and character set.
    """

    columns: dict[str, Column]
    rows: Ints
    entry: Entry = field(default_factory=dict)
    roles: dict[str, list[Column]] = field(default_factory=dict)
    matrix: csr_array | None = None
    matrix_names: list[str] = field(default_factory=list)
    per_row: dict[str, np.ndarray] = field(default_factory=dict)
    origin: dict[str, str] = field(default_factory=dict)
    notation: Notation = field(default_factory=Notation)
    repeated_names: set[str] = field(default_factory=set)
    notes: Notes = field(default_factory=Notes)

    @classmethod
    def of(cls, columns: Sequence[Column], rows: Ints) -> Self:
        """Give each column a name of its own. Those without name or content vanish."""
        limits.check_shape(len(rows), len(columns))
        table, n_named, is_leading = cls({}, rows), dict[str, int](), True
        for number, column in enumerate(columns, 1):
            if not (given := tidy(column.name)) and equals(column.cells, "").all():
                continue
            name = unique = given or f"unnamed {number}"
            while unique in table.columns:
                n_named[name] = n_named.get(name, 1) + 1
                unique = f"{name} ({n_named[name]})"
            is_leading &= not given  # which is how pandas and R save an index
            is_index = column.is_index or is_leading
            table.columns[unique] = replace(column, name=unique, is_index=is_index)
        table.repeated_names = set(n_named)
        return table

    def one(self, key: str) -> Column:
        return self.roles[key][0]

    def find(self, name: str, key: str) -> str:
        """The column that the user means, in any letter case and spacing."""
        known = [*self.columns, *self.matrix_names] if name not in self.columns else [name]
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
            self.notes.left_out(f"{with_noun('Row', self.rows[unwanted].tolist())}: {reason}")
        self.rows, kept = self.rows[~unwanted], pa.array(~unwanted)
        for name, column in self.columns.items():
            stored = None if column.stored is None else column.stored[~unwanted]
            cells = column.cells.filter(kept)
            self.columns[name] = replace(column, cells=cells, rows=self.rows, stored=stored)
        self.per_row = {name: values[~unwanted] for name, values in self.per_row.items()}
        self.matrix = None if self.matrix is None else self.matrix[~unwanted]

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
            self.columns[name] = Column(name, pa.chunked_array([values]), self.rows)
        rest = [name for name in self.matrix_names if name not in self.columns]
        self.matrix, self.matrix_names = self.sparse_columns(rest) if rest else None, rest


def emptied(cells: Any, unwanted: Bools) -> Any:
    """Make cells null. Before pyarrow 24, `if_else` corrupts slices of text."""
    return cells.take(pa.array(np.arange(len(cells)), mask=unwanted)) if unwanted.any() else cells


def equals(cells: pa.ChunkedArray, text: str) -> Bools:
    """Spaces around a cell do not count, and one without a value equals ""."""
    if not pa.types.is_string(cells.type):
        return cells.is_null(nan_is_null=True).to_numpy() & (not text)
    return pc.equal(pc.utf8_trim_whitespace(cells), text).fill_null(not text).to_numpy()


def matches(text: pa.Array | pa.ChunkedArray, pattern: str) -> Bools:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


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
