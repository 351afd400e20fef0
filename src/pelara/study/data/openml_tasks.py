"""OpenML's classification tasks and their official splits, fetched by OpenML's own client."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pelara.errors import InputError
from pelara.study.data.entries import Entry
from pelara.study.storage.atomic import atomic_path

if TYPE_CHECKING:
    from pelara.arrays import Ints


def expand_tasks(name: str, entry: Entry, folder: Path) -> dict[str, dict[str, Any]]:
    """One entry for each task, with the numbers of its official repeats and folds.

    The listing is kept, so that planning needs the network only once and a suite stays as it was.
    """
    key = "openml_suite" if "openml_suite" in entry else "openml_task"
    file = folder / ".openml" / f"{key}-{entry[key]}.json"
    if not file.exists():
        with _client(f"`{key}: {entry[key]}`") as openml:
            is_suite = key == "openml_suite"
            numbers = openml.study.get_suite(entry[key]).tasks if is_suite else [entry[key]]
            listed = [_describe(_task(openml, number)) for number in numbers]
        with atomic_path(file) as partial:
            partial.write_text(json.dumps(listed, indent=1))
    try:
        tasks = json.loads(file.read_text())
    except ValueError:
        raise InputError(f"{file} is damaged. Delete it, and it will be fetched again.") from None
    if key == "openml_task":
        return {name: {**entry, "official": tasks[0]["official"]}}
    shared = {other: value for other, value in entry.items() if other not in (key, "title")}
    return {f"{task.pop('name')}-{task['openml_task']}": task | shared for task in tasks}


def fetch_task(entry: Entry) -> tuple[Path, dict[str, Any], list[str], "Ints"]:
    """Return the task's file, its entry, the columns to ignore, and test folds, (n, repeats)."""
    with _client(f"`openml_task: {entry['openml_task']}`") as openml:
        task = _task(openml, entry["openml_task"])
        data = openml.datasets.get_dataset(task.dataset_id, download_data=True)
        folds = _test_folds(task)
    ignored = [*filter(None, [data.row_id_attribute]), *(data.ignore_attribute or ())]
    citation = f"OpenML data set {data.dataset_id} ({data.name}), licence: {data.licence}"
    entry = {"target": task.target_name, "citation": citation, **entry}
    return Path(data.parquet_file or data.data_file), entry, ignored, folds


@contextmanager
def _client(what: str) -> Iterator[Any]:
    try:
        import openml
    except ImportError:
        raise InputError(f"{what} needs OpenML's client: pip install 'pelara[openml]'") from None
    try:
        yield openml
    except (openml.exceptions.PyOpenMLError, OSError, NotImplementedError, ValueError) as error:
        raise InputError(f"Could not get {what} from OpenML. {error}") from error


def _task(openml: Any, number: int) -> Any:
    task = openml.tasks.get_task(number)
    if task.task_type_id != openml.tasks.TaskType.SUPERVISED_CLASSIFICATION:
        raise InputError(f"Task {number} is one of {task.task_type}, not of classification.")
    return task


def _describe(task: Any) -> dict[str, Any]:
    repeats, folds, _ = task.get_split_dimensions()
    official = {"repeats": repeats, "folds": folds}
    return {"name": task.get_dataset().name, "openml_task": task.task_id, "official": official}


def _test_folds(task: Any) -> "Ints":
    import numpy as np  # not while Snakemake plans

    n_repeats, n_folds, _ = task.get_split_dimensions()
    n_rows = sum(map(len, task.get_train_test_split_indices()))
    folds = np.full((n_rows, n_repeats), -1)
    for repeat, fold in np.ndindex(n_repeats, n_folds):
        train, test = task.get_train_test_split_indices(fold=fold, repeat=repeat)
        is_partition = np.array_equal(np.sort(np.r_[train, test]), np.arange(n_rows))
        if not is_partition or (folds[test, repeat] >= 0).any():
            raise InputError("Its splits are neither a cross-validation nor a holdout.")
        folds[test, repeat] = fold
    return folds
