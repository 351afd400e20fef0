"""A method with a `command`: handing one fold to another program as CSV files."""

import re
import signal
import subprocess
import sys
import tempfile
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from pelara.errors import InputError
from pelara.study.config.command_line import fill
from pelara.study.config.methods import Method
from pelara.study.data.dataset import Dataset
from pelara.study.fitting import exchange
from pelara.study.fitting.checks import InvalidPredictionError
from pelara.study.fitting.features import frames_for
from pelara.study.fitting.timing import stopwatch
from pelara.study.target_kinds import TARGET_KINDS, Arrays

_LINES_IN_MESSAGE = 5
_SOURCE = "The command's {predictions}"


class CommandError(RuntimeError):
    """The program ended with an error."""


def run_command(
    method: Method, training: Dataset, X_test: Any, seed: int, threads: int
) -> tuple[Arrays, dict[str, Any]]:
    """The program's predictions for the test rows, and the time that it ran."""
    if training.weights is not None:
        raise InputError("The data file weights its rows, and a command cannot be given weights.")
    kind = TARGET_KINDS[training.task]
    target = kind.columns(training.target, training.labels, "{}")
    X, X_test = frames_for(method.is_raw, training.features, X_test, kind.keys, target)
    with tempfile.TemporaryDirectory(prefix="pelara-") as folder:
        files = {name: Path(folder, f"{name}.csv") for name in ("train", "test", "predictions")}
        _write(dict(X.items()) | target, files["train"])
        _write(dict(X_test.items()), files["test"])
        values = method.entry.get("params", {}) | files | {"seed": seed, "threads": threads}
        with stopwatch("fit") as times:
            _run(fill(method.entry["command"], values), method.folder)
        if not files["predictions"].exists():
            raise InvalidPredictionError("The command ended without writing {predictions}.")
        table = exchange.read_cells(files["predictions"], _SOURCE)
    if len(table) != X_test.shape[0]:
        raise InvalidPredictionError(
            f"{_SOURCE} needs a header and {X_test.shape[0]} rows, but has {len(table)} rows "
            "below its first line."
        )
    values = _by_label(table, kind.predicted_labels(training.labels), training)
    return {kind.answer: kind.checked(kind.answer, values, _SOURCE)}, {"converged": True, **times}


def _write(columns: dict[str, Any], path: Path) -> None:
    table = pa.table({name: pa.array(cells, from_pandas=True) for name, cells in columns.items()})
    pyarrow.csv.write_csv(table, path)


def _run(line: str, folder: Path) -> None:
    """What the program prints goes to the fold's log, and its last complaints into the error."""
    last: deque[str] = deque(maxlen=_LINES_IN_MESSAGE)
    with subprocess.Popen(
        ["bash", "-e", "-o", "pipefail", "-c", line],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="replace",
    ) as process:
        for text in process.stderr or ():
            print(text, end="", file=sys.stderr, flush=True)
            last.append(text.strip()[:180])
    if process.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL):
        raise MemoryError("The system killed the command, most likely for lack of memory.")
    if process.returncode:
        raise CommandError(f"exit code {process.returncode}. {' '.join(last)}".strip())


def _by_label(table: pa.Table, labels: list[str], training: Dataset) -> np.ndarray:
    """The columns in the order of the labels. A class that training lacks needs none."""
    names = [name for name in table.column_names if name]  # not the row names of R and pandas
    found = [_find(name, labels) for name in names]
    is_class = training.task == "classification"
    needed = set(np.unique(training.target) if is_class else range(len(labels)))
    if None in found or len(set(found)) < len(found) or not needed <= set(found):
        raise InvalidPredictionError(
            f"{_SOURCE} needs the columns {', '.join(labels)}, but has {', '.join(names)}."
        )
    values = np.zeros((len(table), len(labels)))
    values[:, np.array(found, int)] = exchange.numbers(table, names, _SOURCE)
    return values


def _find(name: str, labels: list[str]) -> int | None:
    """The label of this name, or else the only one that a program may have respelt so."""
    if name in labels:
        return labels.index(name)
    matches = [
        index
        for index, label in enumerate(labels)
        if _as_value(label) == _as_value(name) or name.removeprefix("X") == _as_r_name(label)
    ]
    return matches[0] if len(matches) == 1 else None


def _as_value(name: str) -> float | str:
    """The class 01 may come back as 1.0, and true as TRUE."""
    with suppress(ValueError):
        return float(name)
    return name.lower() if name.lower() in ("true", "false") else name


def _as_r_name(name: str) -> str:
    """R's data frames turn `a b` into a.b, and put an X before a digit or a sign."""
    return re.sub(r"\W", ".", name).removeprefix("X")
