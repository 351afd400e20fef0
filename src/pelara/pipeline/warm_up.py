"""Imported by the fork server, so that its children inherit libraries and compiled kernels.

It runs the real stages on a tiny data set. Only pelara's own estimators are fitted here, since a
method that crashed the server would take every other method's folds with it.
"""

import contextlib
import gc
import importlib
import io
import json
import os
import signal
import tempfile
import threading
from pathlib import Path
from typing import Any

from pelara.pipeline.workers import WARM_UP_VARIABLE

_SAMPLES = {"classification": {"embedded": "iris"}, "ranking": {"embedded": "iris-ranking"}}


def _warm_up(entries: list[dict[str, Any]], folder: Path) -> None:
    from pelara.pipeline import tasks
    from pelara.study.methods import Method
    from pelara.study.protocol import Fold

    splits, predictions = folder / "splits.npy", folder / "predictions.npz"
    for entry in entries:
        method = Method("sample", entry, folder)
        modules = [part["estimator"].rpartition(".")[0] for part in method.parts()]
        packages = {module.partition(".")[0] for module in modules}
        if any("file" in part for part in method.parts()) or packages - {"pelara", "sklearn"}:
            continue
        # Whatever goes wrong here goes wrong in the method's own folds too, which report it.
        with contextlib.suppress(Exception):
            for module in modules:
                importlib.import_module(module)
            if modules[0].startswith("pelara") and (task := entry.get("task")):
                data = folder / f"{task}.parquet"
                if not data.exists():
                    tasks.read_dataset(_SAMPLES[task], None, data)
                tasks.split_dataset(data, "sample", 0, 2, 0, splits)
                for missing in (0.0, 0.5) if task == "ranking" else (0.0,):
                    fold = Fold("sample", 0, 2, 0, 0, missing)
                    tasks.fit_fold(data, splits, fold, method, predictions)
                    tasks.score_folds(data, [("sample", fold, predictions)], folder / "scores")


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
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
            _warm_up(json.loads(os.environ.pop(WARM_UP_VARIABLE)), Path(folder))
    finally:
        finished.set()
        watchdog.join()
    # A child's garbage collector would otherwise touch, and so copy, every inherited page.
    gc.collect()
    gc.freeze()


if WARM_UP_VARIABLE in os.environ:
    _main()
