"""The built-in and the user's config, merged, checked and spelled out."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.study.config import metrics
from pelara.study.config.method_entries import with_variants
from pelara.study.config.methods import KINDS, Method
from pelara.study.config.schema import check_schema
from pelara.study.config.studies import Study, make_study
from pelara.study.config.yaml_files import blaming, merge, plain, read_yaml, require_file
from pelara.study.data.entries import Entry, check_entry, expand_entry


@dataclass(frozen=True)
class Config:
    datasets: dict[str, Entry]
    studies: dict[str, Study]
    mirror: str | None
    unusable: dict[str, str]  # built-in study -> why the user's entries do not suit it


def load_config(home: Path, own: Mapping[str, Any], configfiles: Sequence[Path] = ()) -> Config:
    """Add the user's config `own`, which came from `configfiles`, to the built-in one in `home`."""
    schema = read_yaml(home / "workflow" / "config.schema.yaml")
    schema["$defs"]["dataset"] = read_yaml(home / "workflow" / "dataset.schema.yaml")
    merged = read_yaml(home / "config.yaml")
    built_in = read_yaml(home / "workflow" / "datasets.yaml")["datasets"]
    merged["datasets"] = built_in | (merged.get("datasets") or {})
    merged["metrics"] = merged.get("metrics") or {}
    own = {key: plain(value) for key, value in own.items() if value is not None}
    for part in (merged, own):
        check_schema(part, schema)
    sources = [(file.parent, read_yaml(file)) for file in reversed(configfiles)]

    def folder_of(*keys: str) -> Path:
        """Relative paths start at the file that holds the entry."""
        holders = (folder for folder, content in sources if _has(content, keys))
        return next(holders, Path.cwd() if _has(own, keys) else home)

    for key, value in own.items():
        merged[key] = _merge_section(key, merged[key], value) if isinstance(value, dict) else value

    datasets, members = _expand_datasets(merged, own, folder_of)
    methods: dict[str, Method] = {}
    for name, entry in merged["methods"].items():
        with blaming(f"methods.{name}"):
            methods |= with_variants(name, *_placed(entry, partial(folder_of, "methods", name)))
    own_metrics = {}
    for name, entry in merged["metrics"].items():
        with blaming(f"metrics.{name}"):
            own_metrics[name] = metrics.checked_entry(name, entry, folder_of("metrics", name))
    spelled_out = merged | {"datasets": datasets, "members": members, "metrics": own_metrics}
    # Unlike an entry, a file such as iris.csv does not mean to replace a built-in data set.
    found = {key for name, keys in members.items() for key in keys if key != name}

    studies, unusable = {}, {}
    for name, entry in merged["studies"].items():
        taken = found & built_in.keys() & set(entry.get("datasets", ()))
        if taken and "datasets" not in own.get("studies", {}).get(name, {}):
            unusable[name] = f"studies.{name}: your data set {min(taken)!r} hides the built-in one."
            continue
        try:
            with blaming(f"studies.{name}"):
                studies[name] = make_study(name, spelled_out, methods)
        except InputError as error:
            # A user's `housing` or `rpc` must not fail for the sake of a study that nobody runs.
            if name in own.get("studies", {}) or not _uses_own_entries(entry, own):
                raise
            unusable[name] = f"{error} An entry of yours has replaced a built-in one; rename it."

    mirror = merged.get("mirror")
    if mirror and "://" not in mirror:
        mirror = str(folder_of("mirror") / Path(mirror).expanduser())
    return Config(datasets, studies, os.environ.get("PELARA_MIRROR") or mirror, unusable)


def _placed(method: dict[str, Any], folder_of: Callable[..., Path]) -> tuple[dict[str, Any], Path]:
    """A command runs beside the file that declares it, also if another file changes its entry."""
    if "command" not in method:
        return method, folder_of()
    folder, method = folder_of("command"), dict(method)
    for key in method.keys() & {"files", "conda"}:
        if (own := folder_of(key).absolute()) != folder.absolute():
            alone = Method("", {key: method[key]}, own)
            method[key] = alone.conda or [str(file) for file in alone.files()]
    return method, folder


def _uses_own_entries(study: Entry, own: Entry) -> bool:
    methods = {pattern.partition("/")[0] for pattern in study.get("methods", ())}
    datasets = set(study.get("datasets", ()))
    return bool(methods & set(own.get("methods", ())) or datasets & set(own.get("datasets", ())))


def _has(content: Any, keys: Sequence[str]) -> bool:
    if not keys:
        return True
    return isinstance(content, dict) and keys[0] in content and _has(content[keys[0]], keys[1:])


def _merge_section(section: str, old: dict[str, Any], new: Entry) -> Entry:
    """A complete entry replaces its namesake; a partial one changes only the keys it names."""

    def is_complete(entry: Entry) -> bool:
        if section == "methods":
            return any(key in entry for key in KINDS)
        return section != "studies" or entry.keys() >= {"datasets", "methods"}

    return old | {
        name: entry if is_complete(entry) else merge(old.get(name), entry)
        for name, entry in new.items()
    }


def _expand_datasets(
    config: Entry, own: Entry, folder_of: Callable[..., Path]
) -> tuple[dict[str, Entry], dict[str, list[str]]]:
    """The data sets, and the names of those behind each entry, which may be a glob or a suite."""
    in_use = {name for study in config["studies"].values() for name in study.get("datasets", ())}
    datasets: dict[str, Entry] = {}
    members: dict[str, list[str]] = {}
    owners: dict[str, str] = {}
    is_own = own.get("datasets", {}).__contains__
    for name in sorted(config["datasets"], key=is_own):
        entry, folder = config["datasets"][name], folder_of("datasets", name)
        with blaming(f"datasets.{name}"):
            check_entry(entry)
            if name not in in_use and entry.keys() & {"openml_suite", "openml_task"}:
                continue  # listing it would ask a server
            expanded = expand_entry(name, entry, folder)
            for key, member in expanded.items():
                if is_own(name) and owners.setdefault(key, name) != name:
                    raise InputError(f"datasets.{owners[key]} also has a data set named {key!r}.")
                datasets[key] = _with_full_path(member, folder)
            members[name] = list(expanded)
    return datasets, members


def _with_full_path(entry: Entry, folder: Path) -> Entry:
    if "path" not in entry:
        return entry
    path = folder / Path(entry["path"]).expanduser()
    require_file(path)
    return {**entry, "path": str(path)}
