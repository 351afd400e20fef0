"""Parquet files, whose columns bring their types along."""

from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pelara.errors import InputError
from pelara.study.data import limits
from pelara.study.data.entries import Entry, names_under
from pelara.study.data.layout import named_table
from pelara.study.data.table import Table, check_shape, name_key
from pelara.study.data.unpack import check_size


def read_parquet(file: IO[bytes], entry: Entry) -> Table:
    try:
        source = pq.ParquetFile(file)
        _check_limits(source.metadata)
        content = source.read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"This is not a readable parquet file: {error}") from error
    table = named_table(content.column_names, content.columns, np.arange(len(content)) + 1)

    dropped = set(map(name_key, names_under(entry, "drop")))
    for name, cells in table.cells.items():
        if name_key(name) in dropped:
            continue
        if pa.types.is_dictionary(cells.type):
            table.nominal.add(name)
        try:
            table.cells[name] = _plain(cells)
        except pa.ArrowException as error:
            raise InputError(
                f"Column {name!r} holds {cells.type}, not numbers or text. List it under `drop`."
            ) from error
    return table


def _check_limits(metadata: pq.FileMetaData) -> None:
    check_shape(metadata.num_rows, metadata.num_columns)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    check_size(sum(group.total_byte_size for group in groups), limits.MAX_BYTES)


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers stay. All else becomes the text that a CSV file would hold."""
    if pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type):
        return cells.cast(pa.float64())
    return cells if pa.types.is_integer(cells.type) else cells.cast(pa.string())
