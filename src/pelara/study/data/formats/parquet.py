"""Parquet files, whose columns bring their types along."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.categories import declared
from pelara.study.data.entries import Entry
from pelara.study.data.table import Column, Table


def read_parquet(data: bytes, entry: Entry) -> Table:
    try:
        source = pq.ParquetFile(pa.BufferReader(data))
        limits.check_shape(source.metadata.num_rows, source.metadata.num_columns)
        groups = map(source.metadata.row_group, range(source.metadata.num_row_groups))
        limits.check_size(sum(group.total_byte_size for group in groups), limits.MAX_BYTES)
        content = source.read(use_threads=pa.cpu_count() > 1)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"This is not a readable parquet file: {error}") from error
    pandas, rows, columns = content.schema.pandas_metadata or {}, np.arange(len(content)) + 1, []
    kinds = {each.get("field_name"): each["pandas_type"] for each in pandas.get("columns", ())}
    for name, cells in zip(content.column_names, content.columns, strict=True):
        column = Column(name, cells, rows, is_index=name in pandas.get("index_columns", ()))
        # Parquet itself forgets categories of numbers.
        columns.append(declared(column) if kinds.get(name) == "categorical" else column)
    return Table.of(columns, rows)
