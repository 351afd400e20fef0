"""From a study's entry to the methods that it runs and the splits that they run on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pelara.errors import InputError
from pelara.study.config import metrics
from pelara.study.config.methods import Method
from pelara.study.config.yaml_files import blaming, merge, require_file
from pelara.study.data.entries import task_of
from pelara.study.folds.fold import Split
from pelara.study.names import nearest

DEFAULTS = {"repeats": 5, "folds": 10, "seed": 0, "missing": [0], "train_rows": [0]}


@dataclass(frozen=True)
class Study:
    """A study's entry, with the methods that it names and the data sets that they run on."""

    name: str
    entry: dict[str, Any]  # with defaults, and with the user's `metrics`
    methods: dict[str, Method]
    datasets: dict[str, list[str]]  # data set -> ids of the methods that suit its task
    splits: dict[str, Split]  # by data set


def make_study(name: str, config: Mapping[str, Any], known: dict[str, Method]) -> Study:
    """`config["members"]` holds the names of the data sets behind each glob and suite."""
    for key in ("datasets", "methods"):
        if key not in config["studies"][name]:
            raise InputError(f"`{key}` is missing.")
    entry: dict[str, Any] = DEFAULTS | config["studies"][name]
    entry["folds_per_job"] = config.get("folds_per_job") or entry.get("folds_per_job", 1)
    if config["metrics"]:
        entry["metrics"] = config["metrics"]
    entry["datasets"] = _members(entry["datasets"], config)
    datasets = {key: config["datasets"][key] for key in entry["datasets"]}
    if "subsets" in entry:
        entry["subsets"] = {k: _members(names, config) for k, names in entry["subsets"].items()}
    _require_known(entry.get("defaults", {}), known, "method")
    if "companion" in entry:
        _require_known([entry["companion"]], config["studies"], "study")
        if "companion" in config["studies"][entry["companion"]]:
            raise InputError("a companion cannot have a companion of its own.")
        with blaming(f"its companion {entry['companion']!r}"):
            make_study(entry["companion"], config, known)

    methods = _select(entry["methods"], known)
    tasks = {key: task_of(data) for key, data in datasets.items()}
    if entry["missing"] != [0] and "ranking" not in tasks.values():
        raise InputError("`missing` deletes labels from rankings, but no data set holds any.")
    if "control" in entry and entry["control"] not in methods:
        hint = nearest(entry["control"], methods)
        raise InputError(f"`control` is {entry['control']!r}, which is not in `methods`. {hint}")
    suited = _match_tasks(tasks, methods)
    _check_metric(entry, datasets)
    for key, ids in suited.items():
        for method in (methods[each] for each in ids if methods[each].kind == "predictions"):
            with blaming(f"the predictions of {method.id!r} for {key!r}"):
                require_file(method.predictions(key))

    only_task = next(iter(tasks.values()))  # or each method names its own
    methods = {key: _in_study(method, entry, only_task) for key, method in methods.items()}
    splits = {key: _split(data, entry) for key, data in datasets.items()}
    return Study(name, entry, methods, suited, splits)


def _members(names: list[str], config: Mapping[str, Any]) -> list[str]:
    """The data sets that these names stand for."""
    _require_known(names, config["datasets"] | config["members"], "data set")
    return list(dict.fromkeys(key for name in names for key in config["members"].get(name, [name])))


def _require_known(names: Iterable[str], known: Mapping[str, Any], kind: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"there is no {kind} {name!r}. {nearest(name, known)}")


def _select(patterns: list[str], known: dict[str, Method]) -> dict[str, Method]:
    methods: dict[str, Method] = {}
    for pattern in patterns:
        variants = [key for key in known if key.startswith(pattern[:-1])]
        ids = variants if pattern.endswith("/*") and variants else [pattern]
        _require_known(ids, known, "method")
        methods |= {key: known[key] for key in ids}
    shown: dict[str, str] = {}
    for key, method in methods.items():
        if (other := shown.setdefault(method.entry.get("title", key), key)) != key:
            raise InputError(f"{other!r} and {key!r} would have the same `title` in the report.")
    return methods


def _in_study(method: Method, study: dict[str, Any], task: str) -> Method:
    inherited = {"timeout": study["timeout"]} if "timeout" in study else {}
    if defaults := study.get("defaults", {}).get(method.id):
        inherited["params"] = defaults
    metric = metrics.deciding_metric(study, method.entry.get("task", task))
    tuned_by = metric if method.tunes else None
    return replace(method, entry=merge(inherited, method.entry), tuned_by=tuned_by)


def _match_tasks(tasks: Mapping[str, str], methods: dict[str, Method]) -> dict[str, list[str]]:
    present = set(tasks.values())
    for key, method in methods.items():
        task = method.entry.get("task")
        if task is None and len(present) > 1:
            mixed = " and ".join(sorted(present))
            raise InputError(f"the study mixes {mixed}, so {key!r} needs a `task`.")
        if task not in {None, *present}:
            raise InputError(f"{key!r} is a {task} method, but the study has no {task} data.")
    suited = {
        name: [key for key, method in methods.items() if method.entry.get("task", task) == task]
        for name, task in tasks.items()
    }
    for name, ids in suited.items():
        if not ids:
            raise InputError(f"{name!r} is {tasks[name]} data, but no method is for {tasks[name]}.")
    return suited


def _check_metric(study: dict[str, Any], datasets: dict[str, Any]) -> None:
    metrics.check_choice(study, {task_of(data) for data in datasets.values()})
    for name, data in datasets.items():
        metric = metrics.deciding_metric(study, task_of(data))
        if metric.truth == "costs" and data.get("encoding") != "costs":
            raise InputError(f"{metric.name!r} needs `encoding: costs`, which {name!r} lacks.")
        if metric.truth == "truth" and "synthetic" not in data:
            raise InputError(f"{metric.name!r} needs `synthetic` data, which {name!r} is not.")


def _split(data: Mapping[str, Any], study: Mapping[str, Any]) -> Split:
    """Repeating a split that involves no chance would only copy it."""
    if "official" in data:
        repeats = min(study["repeats"], data["official"]["repeats"])
        return Split("official", repeats, data["official"]["folds"])
    if "holdout" in data:
        return Split("holdout", 1, 1, str(next(iter(data["holdout"]))))
    for kind in ("fold_column", "time"):
        if kind in data:
            return Split(kind, 1, study["folds"], str(data[kind]))
    if "group" in data:
        return Split("group", study["repeats"], study["folds"], str(data["group"]))
    return Split("random", study["repeats"], study["folds"])
