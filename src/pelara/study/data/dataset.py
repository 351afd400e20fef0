"""A data set as every method sees it, and its parquet file."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import csr_array

from pelara.arrays import Floats, Ints
from pelara.study.data.entries import Task
from pelara.study.storage.atomic import atomic_path
from pelara.study.storage.damage import reading

_FILE_VERSION = 1
DAY_ZERO = np.datetime64("1899-12-30", "ms")  # as in spreadsheets
_ARRAYS = ("target", "groups", "folds", "truth", "time", "costs", "cases", "items", "weights")
_FACTS = ("task", "labels", "dates")
# Every fold reads the file again, and measurements hardly compress.
_WRITING = {"compression": "none", "use_dictionary": False, "write_statistics": False}
# Without a small buffer, the whole file is held beside the table.
_READING = {"pre_buffer": False, "buffer_size": 2**16, "thrift_string_size_limit": 2**31 - 1}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features and targets, before anything has been learned from them.

    features: floats (NaN is an empty cell) and categories, or a sparse matrix.
    target: for classes, indices into `labels`, shape (n,). For rankings, positions of the labels,
        shape (n, K). For items, each row's position in its case, shape (n,): a chosen item has 1
        and the others 2. An unobserved position is NaN.
    groups: equal for rows that must share a fold.
    folds: the given test fold of each row, counted from 0, shape (n,) or (n, repeats). A row with
        -1 is only ever trained on.
    truth: each label's probability of being first, shape (n, K), where it is known.
    summary: what was read, for the report.
    time: numbers that order the rows.
    costs: what each label costs, shape (n, K), with NaN where that is unknown.
    cases, items: of a long table, each row's case, counted from 0, and its index into `labels`.
        A case lies within one group, one fold and one time.
    weights: how much each row counts, if the file says so. They are positive, and never of items.
    dates: the features that are dates, which they hold as days since `DAY_ZERO`.
    digest: a hash of all but the summary, once loaded from a file that has one.
    """

    task: Task
    features: pd.DataFrame | csr_array
    target: np.ndarray
    labels: list[str]
    groups: Ints | None = None
    folds: Ints | None = None
    truth: Floats | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    time: Floats | None = None
    costs: Floats | None = None
    cases: Ints | None = None
    items: Ints | None = None
    weights: Floats | None = None
    dates: list[str] = field(default_factory=list)
    digest: str = ""

    def __len__(self) -> int:
        return len(self.target)

    def feature_rows(self, rows: Ints) -> pd.DataFrame | csr_array:
        """Return the features of the rows with these indices."""
        if isinstance(self.features, pd.DataFrame):
            return self.features.take(rows)
        return self.features[rows]

    def save(self, path: str | Path) -> None:
        """Write one parquet file. Users' names go into its metadata, so none can clash."""
        is_sparse = not isinstance(self.features, pd.DataFrame)
        layout, columns = (_sparse_columns if is_sparse else _frame_columns)(self.features)
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        columns |= {name: _to_arrow(array) for name, array in arrays.items() if array is not None}
        header = {"version": _FILE_VERSION, **layout, **{k: getattr(self, k) for k in _FACTS}}
        header |= {"digest": _digest(header, columns), "summary": self.summary}
        table = pa.table(columns)
        with atomic_path(path) as draft, pq.ParquetWriter(draft, table.schema, **_WRITING) as file:
            file.write_table(table)
            file.add_key_value_metadata({"pelara": json.dumps(header)})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` wrote, in this or an earlier release."""
        with reading(path), pq.ParquetFile(pa.OSFile(str(path)), **_READING) as file:
            header = json.loads((file.metadata.metadata or {}).get(b"pelara", "{}"))
            if header.get("version") != _FILE_VERSION:
                raise ValueError(f"it is not of format version {_FILE_VERSION}")
            table = file.read(use_threads=False)
            features = _frame(table, header) if "names" in header else _sparse(table, header)
        fields = {key: header[key] for key in (*_FACTS, "summary", "digest") if key in header}
        fields |= {name: _to_numpy(table[name]) for name in table.column_names if name in _ARRAYS}
        del table
        pa.default_memory_pool().release_unused()
        return cls(features=features, **fields)


def _digest(header: dict[str, Any], columns: dict[str, pa.Array]) -> str:
    digest = hashlib.sha256(json.dumps([header, list(columns)]).encode())
    for column in columns.values():
        if pa.types.is_large_list(column.type):
            digest.update(column.offsets.to_numpy())
        values = column.values if pa.types.is_nested(column.type) else column
        digest.update(values.to_numpy(zero_copy_only=False))
    return digest.hexdigest()


def _frame_columns(frame: pd.DataFrame) -> tuple[dict[str, Any], dict[str, pa.Array]]:
    levels = {name: list(c.cat.categories) for name, c in frame.select_dtypes("category").items()}
    values = (c.array.codes if name in levels else c.to_numpy(float) for name, c in frame.items())
    columns = {f"x{index}": pa.array(each) for index, each in enumerate(values)}
    return {"names": list(frame.columns), "levels": levels}, columns


def _frame(table: pa.Table, header: dict[str, Any]) -> pd.DataFrame:
    columns = {name: table.column(index).to_numpy() for index, name in enumerate(header["names"])}
    for name, levels in header["levels"].items():
        columns[name] = pd.Categorical.from_codes(columns[name], levels)
    return pd.DataFrame(columns, index=range(len(table)))


def _sparse_columns(matrix: csr_array) -> tuple[dict[str, Any], dict[str, pa.Array]]:
    by_row = partial(pa.LargeListArray.from_arrays, matrix.indptr.astype(np.int64))
    columns = {"data": by_row(matrix.data), "indices": by_row(matrix.indices)}
    return {"width": matrix.shape[1]}, columns


def _sparse(table: pa.Table, header: dict[str, Any]) -> csr_array:
    data, indices = (table[part].combine_chunks() for part in ("data", "indices"))
    parts = (np.array(data.values), np.array(indices.values), np.array(data.offsets, np.int32))
    return csr_array(parts, shape=(len(table), header["width"]))


def _to_arrow(array: np.ndarray) -> pa.Array:
    if array.ndim == 1:
        return pa.array(array)
    return pa.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1])


def _to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    array = column.combine_chunks()
    if pa.types.is_fixed_size_list(array.type):
        return np.array(array.values).reshape(len(array), -1)
    return np.array(array)
