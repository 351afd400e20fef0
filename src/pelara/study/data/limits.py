"""The largest input that is accepted. docs/datasets.md lists the same values."""

from pelara.errors import InputError

MAX_BYTES = 4 * 2**30  # of a file, after decompression
MAX_EXPANSION = 300  # by decompression, once the content has passed the next value
EXPANSION_FREE_BYTES = 2**28
MAX_WORKBOOK_BYTES = 2**30  # of a workbook's XML; its cells pass through Python objects
MAX_LINE = 2**23  # characters in a line of text
MAX_CELLS = 500_000_000  # of a table, since parquet can pack any number into a small file
MAX_COLUMNS = 100_000  # of a table; wider data belongs in a sparse format
MAX_CLASSES = 1_000
MAX_LABELS = 1_000
MAX_FEATURE_INDEX = 100_000_000  # in a LIBSVM file


def check_size(n_bytes: int, limit: int) -> None:
    if n_bytes > limit:
        raise InputError(f"The content is larger than the limit of {limit:,} bytes, unpacked.")


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS or n_rows * n_columns > MAX_CELLS:
        raise InputError(
            f"The table has {n_rows:,} rows and {n_columns:,} columns. The limits are "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells."
        )


def check_label_count(count: int) -> None:
    if count > MAX_LABELS:
        raise InputError(f"There are {count:,} labels, and the limit is {MAX_LABELS:,}.")
