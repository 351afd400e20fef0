"""Parquet files, whose columns bring their types along."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.categories import declared
from pelara.study.data.entries import Entry
from pelara.study.data.layout import named_table
from pelara.study.data.table import Table, check_shape, tidy
from pelara.study.data.unpack import check_size


def read_parquet(data: bytes, entry: Entry) -> Table:
    try:
        source = pq.ParquetFile(pa.BufferReader(data))
        check_shape(source.metadata.num_rows, source.metadata.num_columns)
        groups = map(source.metadata.row_group, range(source.metadata.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), limits.MAX_BYTES)
        content = source.read(use_threads=pa.cpu_count() > 1)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"This is not a readable parquet file: {error}") from error
    columns = list(map(_plain, content.columns))
    table = named_table(content.column_names, columns, np.arange(len(content)) + 1)

    pandas = content.schema.pandas_metadata or {}
    table.index |= {tidy(name) for name in pandas.get("index_columns", ()) if isinstance(name, str)}
    for column in pandas.get("columns", ()):  # parquet itself forgets categories of numbers
        name = tidy(str(column.get("field_name")))
        if column["pandas_type"] == "categorical" and name in table.cells:
            table.cells[name] = declared(table.column(name)).cells
    return table


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers and levels stay. Dates, times and truth values become their ISO text."""
    kind = cells.type
    if pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64()):
        return cells
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return cells.cast(pa.float64())
    if pa.types.is_duration(kind):
        return pa.chunked_array([cells.to_numpy() / np.timedelta64(1, "D")])
    try:
        is_levels = pa.types.is_dictionary(kind)
        return cells.cast(pa.dictionary(pa.int32(), pa.string()) if is_levels else pa.string())
    except pa.ArrowException:
        return cells  # refused unless it is dropped
