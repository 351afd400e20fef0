"""Imported by the fork server, so that its children inherit libraries and compiled kernels.

It runs the real stages on small data sets. Only pelara's own estimators are fitted here,
since a method that crashed the server would take every other method's folds with it.
"""

import contextlib
import gc
import importlib
import io
import itertools
import json
import os
import signal
import tempfile
import threading
from pathlib import Path
from typing import Any

from pelara.pipeline.workers import WARM_UP_VARIABLE
from pelara.study.config.methods import Method
from pelara.study.folds.fold import Fold

# Rows, features, labels and shares of deleted labels. Estimators choose their kernels by these.
_SMALL_SAMPLES = [(120, 4, 4, (0.0, 0.5))]
_LARGE_SAMPLES = [(2200, 40, 4, (0.0,)), (2200, 80, 7, (0.0, 0.5))]
# A shorter run would wait longer for kernels that it may not need than its folds take to load them.
_FOLDS_FOR_LARGE_SAMPLES = 200


def _warm_up(folder: Path, entries: list[dict[str, Any]], n_folds: int) -> None:
    from pelara.pipeline import tasks  # slow, so only once Ctrl-C and a kill are provided for

    ours = []
    for entry in entries:
        modules = _trusted_modules(Method("sample", entry, folder))
        for module in modules:
            with contextlib.suppress(ImportError):
                importlib.import_module(module)
        if modules and modules[0].startswith("pelara") and "task" in entry:
            # The samples are rankings, of which a classifier is shown the top label.
            shown = {"supervision": "class"} if entry["task"] == "classification" else {}
            ours.append(Method("sample", entry | shown, folder))

    data, splits, predictions = (folder / name for name in ("data", "splits.npy", "fold.npz"))
    samples = _SMALL_SAMPLES + (_LARGE_SAMPLES if n_folds >= _FOLDS_FOR_LARGE_SAMPLES else [])
    for rows, features, labels, shares in samples if ours else []:
        sample = {"model": "plackett-luce", "rows": rows, "features": features, "labels": labels}
        tasks.read_dataset({"synthetic": sample}, None, data)
        tasks.split_dataset(data, "sample", 0, 2, 0, splits)
        for method, missing in itertools.product(ours, shares):
            # Whatever goes wrong here goes wrong in the method's own folds too, which report it.
            tasks.fit_fold(data, splits, Fold("sample", 0, 2, 0, 0, missing), method, predictions)


def _trusted_modules(method: Method) -> list[str]:
    """The modules of a method's estimators, outermost first; none if any is a third party's."""
    modules = [part["estimator"].rpartition(".")[0] for part in method.parts()]
    packages = {module.partition(".")[0] for module in modules}
    return modules if packages <= {"pelara", "sklearn"} else []


def _exit_if_orphaned(parent: int, finished: threading.Event) -> None:
    """The first compilation takes a while, and the run may end or be killed before it does."""
    while not finished.wait(0.1):
        if os.getppid() != parent:
            os._exit(1)


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C needs no traceback from here
    finished = threading.Event()
    watchdog = threading.Thread(target=_exit_if_orphaned, args=(os.getppid(), finished))
    watchdog.start()
    try:
        with (
            contextlib.suppress(OSError),  # with a full disk, the children start cold
            tempfile.TemporaryDirectory() as folder,
            contextlib.redirect_stderr(io.StringIO()),
        ):
            _warm_up(Path(folder), **json.loads(os.environ.pop(WARM_UP_VARIABLE)))
    finally:
        finished.set()
        watchdog.join()
    # A child's garbage collector would otherwise touch, and so copy, every inherited page.
    gc.collect()
    gc.freeze()


if WARM_UP_VARIABLE in os.environ:
    _main()
