"""Reading a table of 50 features in each file format, as far as features and class numbers."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from scipy.io.arff import loadarff
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from benchmarks.harness import Case, Job
from benchmarks.inputs import table
from pelara.arrays import Features, Ints
from pelara.study.data.sources import read_dataset

Reader = Callable[[Path], tuple[Features, Ints]]


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    csv.write_csv(pa.Table.from_pandas(frame), path)


def _write_arff(frame: pd.DataFrame, path: Path) -> None:
    attributes = [f"@attribute {name} numeric" for name in frame.columns[:-1]]
    classes = ",".join(sorted(frame.target.unique()))
    header = ["@relation table", *attributes, f"@attribute target {{{classes}}}", "@data"]
    path.write_text("\n".join([*header, frame.to_csv(header=False, index=False)]))


def _write_libsvm(frame: pd.DataFrame, path: Path) -> None:
    dump_svmlight_file(*_encode(frame), str(path), zero_based=False)


def _encode(frame: pd.DataFrame) -> tuple[Features, Ints]:
    return frame.iloc[:, :-1].to_numpy(), pd.factorize(frame.target, sort=True)[0]


def _through(read_frame: Callable[[Path], pd.DataFrame]) -> Reader:
    return lambda path: _encode(read_frame(path))


def _read_with_arrow(path: Path) -> tuple[Features, Ints]:
    *columns, target = csv.read_csv(path).columns
    return np.array([column.to_numpy() for column in columns]).T, _sorted_codes(target)


def _sorted_codes(cells: pa.ChunkedArray) -> Ints:
    return pc.index_in(cells, cells.unique().sort()).to_numpy()


def _read_libsvm(path: Path) -> tuple[Features, Ints]:
    X, y = load_svmlight_file(path)
    return X.toarray(), y.astype(int)


_FORMATS = {
    "csv": (100_000, write_csv),
    "parquet": (100_000, pd.DataFrame.to_parquet),
    "xlsx": (5_000, partial(pd.DataFrame.to_excel, index=False)),
    "arff": (20_000, _write_arff),
    "libsvm": (20_000, _write_libsvm),
}
_PEERS: dict[str, dict[str, Reader]] = {
    "csv": {
        "pyarrow": _read_with_arrow,
        "pandas, pyarrow engine": _through(partial(pd.read_csv, engine="pyarrow")),
    },
    "parquet": {"pandas": _through(pd.read_parquet)},
    "xlsx": {"pandas, calamine engine": _through(partial(pd.read_excel, engine="calamine"))},
    "arff": {"SciPy": _through(lambda path: pd.DataFrame(loadarff(path)[0]))},
    "libsvm": {"scikit-learn": _read_libsvm},
}


def formats() -> Iterator[Case]:
    for suffix, (n_rows, write) in _FORMATS.items():
        with tempfile.TemporaryDirectory() as folder:
            write(table(n_rows, 50), path := Path(folder, f"table.{suffix}"))
            columns = {"format": "libsvm"} if suffix == "libsvm" else {"target": "target"}
            ours = partial(read_dataset, {"path": str(path), **columns})
            peers = {name: partial(read, path) for name, read in _PEERS[suffix].items()}
            dataset = ours()
            for X, y in (peer() for peer in peers.values()):
                np.testing.assert_allclose(dataset.features, X)
                np.testing.assert_array_equal(dataset.target, y)
            yield Case(f"{suffix}, {n_rows:,} rows", ours, peers)


JOBS = [
    Job(
        "readers",
        "Reading a file, with its checks, digest and summary",
        "The format's library reader alone",
        formats,
        itemised=True,
    )
]
