"""Imported by the fork server, so that its children inherit libraries and compiled kernels.

It runs the real stages on small data sets. Only pelara's own estimators are fitted here, since a
method that crashed the server would take every other method's folds with it. This saves time but
favours nobody: `run_fold` warms every method up in its fold's own process.
"""

import contextlib
import gc
import importlib
import io
import itertools
import json
import os
import tempfile
import threading
from pathlib import Path
from typing import Any

from pelara.pipeline.workers import WARM_UP_VARIABLE, end_quietly_on_interrupt
from pelara.study.config.methods import Method
from pelara.study.folds.fold import Fold

_OURS = ("pelara", "pelara.study.rivals.item_models")
# A shorter run would wait longer for kernels that it may not need than its folds take to load them.
_FOLDS_FOR_LARGE_SAMPLES = 200


def _rankings(rows: int, features: int, labels: int) -> dict[str, Any]:
    sizes = {"rows": rows, "features": features, "labels": labels}
    return {"synthetic": {"model": "plackett-luce", **sizes}}


# Data sets, and shares of labels to delete. Estimators choose their kernels by these and the sizes.
_SMALL = [(_rankings(120, 4, 4), [0.0, 0.5]), ({"embedded": "trips-items"}, [0.0])]
_LARGE = [(_rankings(2200, 40, 4), [0.0]), (_rankings(2200, 80, 7), [0.0, 0.5])]


def _warm_up(folder: Path, entries: list[dict[str, Any]], n_folds: int) -> None:
    # Slow, so only once Ctrl-C and a kill are provided for.
    from pelara.pipeline import stages
    from pelara.study.data import sources

    ours = []
    for entry in entries:
        modules = _trusted_modules(Method("sample", entry, folder))
        for module in modules:
            with contextlib.suppress(ImportError):
                importlib.import_module(module)
        if modules and modules[0] in _OURS:
            untuned = {key: value for key, value in entry.items() if key not in ("grid", "search")}
            # Of a ranking, a classifier is shown the top label.
            shown = {"supervision": "class"} if entry.get("task") == "classification" else {}
            ours.append(Method("sample", untuned | shown, folder))

    data, splits, predictions = (folder / name for name in ("data", "splits.npy", "fold.npz"))
    for sample, shares in _SMALL + _LARGE * (n_folds >= _FOLDS_FOR_LARGE_SAMPLES):
        tasks = ("classification", "ranking") if "synthetic" in sample else ("items",)
        if not (methods := [method for method in ours if method.entry.get("task") in tasks]):
            continue
        sources.read_dataset(sample).save(data)
        stages.split_dataset(data, "sample", 0, 2, 0, splits)
        for method, missing in itertools.product(methods, shares):
            # Whatever goes wrong here goes wrong in the method's own folds too, which report it.
            fold = Fold("sample", 0, 2, 0, 0, missing)
            stages.fit_fold(data, splits, fold, method, 1, predictions)


def _trusted_modules(method: Method) -> list[str]:
    """The modules of a method's estimators, outermost first; none if any is a third party's."""
    modules = ["" if code.file else code.name.rpartition(".")[0] for code in method.code()]
    is_trusted = all(module in _OURS or module.startswith("sklearn.") for module in modules)
    return modules if is_trusted else []


def _exit_if_orphaned(parent: int, finished: threading.Event) -> None:
    """The first compilation takes a while, and the run may end or be killed before it does."""
    while not finished.wait(0.1):
        if os.getppid() != parent:
            os._exit(1)


def _main() -> None:
    end_quietly_on_interrupt()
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
