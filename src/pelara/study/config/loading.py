"""The built-in and the user's config, merged, checked and spelled out."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from pelara.errors import InputError
from pelara.study.config.methods import Method
from pelara.study.config.schema import check_schema
from pelara.study.config.yaml_files import plain, read_yaml
from pelara.study.data.entries import check_entry, task_of
from pelara.study.names import nearest

Entry: TypeAlias = dict[str, Any]

STUDY_DEFAULTS = {"repeats": 5, "folds": 10, "seed": 0, "missing": [0], "train_rows": [0]}


@dataclass(frozen=True)
class Study:
    """A study's entry, with the methods that it names and the data sets that they run on."""

    name: str
    entry: Entry
    methods: dict[str, Method]
    datasets: dict[str, list[str]]  # data set -> ids of the methods that suit its task


@dataclass(frozen=True)
class Config:
    datasets: dict[str, Entry]
    studies: dict[str, Study]
    mirror: str | None
    unusable: dict[str, str]  # built-in study -> why the user's entries do not suit it


def load_config(home: Path, own: Mapping[str, Any], own_files: Sequence[Path] = ()) -> Config:
    """Add the user's config `own`, which came from `own_files`, to the built-in one in `home`."""
    schema = read_yaml(home / "workflow" / "config.schema.yaml")
    schema["$defs"]["dataset"] = read_yaml(home / "workflow" / "dataset.schema.yaml")
    merged = read_yaml(home / "config.yaml")
    built_in = read_yaml(home / "workflow" / "datasets.yaml")["datasets"]
    merged["datasets"] = built_in | (merged.get("datasets") or {})
    own = {key: plain(value) for key, value in own.items() if value is not None}
    for part in (merged, own):
        check_schema(part, schema)
    sources = [(file.parent, read_yaml(file)) for file in reversed(own_files)]

    def folder_of(*keys: str) -> Path:
        """Relative paths start at the file that holds the entry."""
        holders = (folder for folder, content in sources if _has(content, keys))
        return next(holders, Path.cwd() if _has(own, keys) else home)

    for key, value in own.items():
        merged[key] = _merge_section(key, merged[key], value) if isinstance(value, dict) else value

    datasets = {}
    for name, entry in merged["datasets"].items():
        with _blaming(f"datasets.{name}"):
            datasets[name] = _dataset(entry, folder_of("datasets", name))
    methods: dict[str, Method] = {}
    for name, entry in merged["methods"].items():
        with _blaming(f"methods.{name}"):
            methods |= _with_variants(name, entry, folder_of("methods", name))
    studies, unusable = {}, {}
    for name, entry in merged["studies"].items():
        try:
            with _blaming(f"studies.{name}"):
                studies[name] = _study(name, entry, merged, methods)
        except InputError as error:
            # A user's `housing` or `rpc` must not fail for the sake of a study that nobody runs.
            if name in own.get("studies", {}) or not _uses_own_entries(entry, own):
                raise
            unusable[name] = f"{error} An entry of yours has replaced a built-in one; rename it."

    mirror = merged.get("mirror")
    if mirror and "://" not in mirror:
        mirror = str(folder_of("mirror") / Path(mirror).expanduser())
    return Config(datasets, studies, os.environ.get("PELARA_MIRROR") or mirror, unusable)


def _uses_own_entries(study: Entry, own: Entry) -> bool:
    methods = {pattern.partition("/")[0] for pattern in study.get("methods", ())}
    datasets = set(study.get("datasets", ()))
    return bool(methods & set(own.get("methods", ())) or datasets & set(own.get("datasets", ())))


def _has(content: Any, keys: Sequence[str]) -> bool:
    if not keys:
        return True
    return isinstance(content, dict) and keys[0] in content and _has(content[keys[0]], keys[1:])


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _merge_section(section: str, old: Entry, new: Entry) -> Entry:
    """A complete entry replaces its namesake; a partial one changes only the keys it names."""
    needed = {"datasets": set(), "methods": {"estimator"}, "studies": {"datasets", "methods"}}
    return old | {
        name: entry if needed[section] <= entry.keys() else _merge(old.get(name), entry)
        for name, entry in new.items()
    }


def _merge(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merge(old.get(key), value) for key, value in new.items()}
    return new


def _dataset(entry: Entry, folder: Path) -> Entry:
    check_entry(entry)
    if "path" not in entry:
        return entry
    path = folder / Path(entry["path"]).expanduser()
    _require_file(path)
    return entry | {"path": str(path)}


def _require_file(path: Path) -> None:
    if not path.is_file():
        siblings = [file.name for file in path.parent.glob(f"*{path.suffix}") if file.is_file()]
        raise InputError(
            f"there is no file {path}. {nearest(path.name, siblings[:20]) if siblings else ''}"
        )


def _with_variants(name: str, entry: Entry, folder: Path) -> dict[str, Method]:
    if "estimator" not in entry:
        raise InputError("`estimator` is missing: name a class, such as sklearn.svm.SVC.")
    base = {key: value for key, value in entry.items() if key != "variants"}
    # Another estimator has other parameters.
    shared = {key: value for key, value in base.items() if key not in ("params", "grid")}
    entries = {name: base} | {
        f"{name}/{variant}": _merge(shared if "estimator" in changes else base, changes)
        for variant, changes in entry.get("variants", {}).items()
    }
    methods = {key: Method(key, value, folder) for key, value in entries.items()}
    for method in methods.values():
        for part in method.parts():
            if "file" in part:
                _require_file(folder / part["file"])
    return methods


def _study(name: str, given: Entry, config: Entry, known: dict[str, Method]) -> Study:
    for key in ("datasets", "methods"):
        if key not in given:
            raise InputError(f"`{key}` is missing.")
    entry: Entry = STUDY_DEFAULTS | given
    entry["folds_per_job"] = config.get("folds_per_job") or entry.get("folds_per_job", 1)
    _require_known(entry["datasets"], config["datasets"], "data set")
    _require_known(entry.get("defaults", {}), known, "method")
    if "companion" in entry:
        _require_known([entry["companion"]], config["studies"], "study")
        if "companion" in config["studies"][entry["companion"]]:
            raise InputError("a companion cannot have a companion of its own.")
        with _blaming(f"its companion {entry['companion']!r}"):
            _study(entry["companion"], config["studies"][entry["companion"]], config, known)

    methods: dict[str, Method] = {}
    for pattern in entry["methods"]:
        variants = [key for key in known if key.startswith(pattern[:-1])]
        ids = variants if pattern.endswith("/*") and variants else [pattern]
        _require_known(ids, known, "method")
        methods |= {key: _in_study(known[key], entry) for key in ids}
    tasks = {key: task_of(config["datasets"][key]) for key in entry["datasets"]}
    if entry["missing"] != [0] and "ranking" not in tasks.values():
        raise InputError("`missing` deletes labels from rankings, but no data set holds any.")
    return Study(name, entry, methods, _match_tasks(tasks, methods))


def _require_known(names: Any, known: Any, kind: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"there is no {kind} {name!r}. {nearest(name, known)}")


def _in_study(method: Method, study: Entry) -> Method:
    inherited: Entry = {"timeout": study["timeout"]} if "timeout" in study else {}
    if defaults := study.get("defaults", {}).get(method.id):
        inherited["params"] = defaults
    return replace(method, entry=_merge(inherited, method.entry))


def _match_tasks(tasks: Mapping[str, str], methods: dict[str, Method]) -> dict[str, list[str]]:
    present = set(tasks.values())
    for key, method in methods.items():
        task = method.entry.get("task")
        if task is None and len(present) > 1:
            raise InputError(f"the study mixes classes and rankings, so {key!r} needs a `task`.")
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
