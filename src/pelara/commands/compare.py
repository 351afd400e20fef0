"""`pelara compare`: write the config that the options stand for, run it, and deliver the report."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import yaml

from pelara.errors import InputError
from pelara.pipeline import delivery
from pelara.pipeline.launch import run_study, workflow_home
from pelara.study.config.loading import load_config
from pelara.study.data.entries import check_entry, task_of
from pelara.study.names import path_name

DEFAULT_METHODS = {
    "classification": ["pelara", "pc", "pc-ht", "ovr"],
    "ranking": ["lin-pl", "lr-gmm", "rpc", "ib-pl", "ib-m"],
}
# A large table has test sets so large that more folds would add time, but hardly any precision.
LARGE_FILE_BYTES = 5_000_000
_NEIGHBOUR_METHODS = ("ib-pl", "ib-m")  # their time grows with the square of the rows
_SUFFIXES = re.compile(r"(\.[a-z]\w*)?(\.tar)?(\.(gz|tgz|bz2|xz|zst|zip))?$", re.IGNORECASE)
_STUDY = "comparison"
_STUDY_OPTIONS = ("folds", "repeats", "seed", "timeout")


def compare(options: dict[str, Any]) -> int:
    """Return the exit code. Options that are not the study's are keys of the data set's entry."""
    entry = dict(options)
    source, out, cores, methods = (entry.pop(k, None) for k in ("file", "out", "cores", "methods"))
    chosen: dict[str, Any] = {key: entry.pop(key) for key in _STUDY_OPTIONS if key in entry}
    if len(entry.get("ranking", ())) == 1:
        entry["ranking"] = entry["ranking"][0]
    file, location = _locate(source)
    entry |= location
    is_large = "path" in entry and file.stat().st_size > LARGE_FILE_BYTES
    check_entry(entry)

    # Seeds derive from the name, so data.csv and data.xlsx get the same folds.
    name = _SUFFIXES.sub("", file.name, count=1) or "data"
    methods = methods or _default_methods(task_of(entry), is_large)
    study = {
        "title": f"Methods compared on {file.name}",
        "datasets": [name],
        "methods": methods,
        **({"folds": 5, "repeats": 1} if is_large else {"folds": 10, "repeats": 3}),
        **chosen,
    }
    config = {
        "datasets": {name: entry},
        "methods": {method: _method_entry(method) for method in methods if _is_class(method)},
        "studies": {_STUDY: study},
    }
    load_config(workflow_home(), config)  # mistakes show before anything is read or written
    if "fold_column" in entry and "path" in entry and "folds" not in chosen:
        study["folds"] = _count_folds(entry)
    return _run_into(out or Path("results", path_name(name)), config, cores)


def _locate(source: str) -> tuple[Path, dict[str, str]]:
    """The file behind a path or URL, and the key of a data set's entry that leads to it."""
    if source.lower().startswith(("http://", "https://")):
        return Path(unquote(urlsplit(source).path)), {"url": source}
    file = Path(source).absolute()
    if not file.is_file():
        raise InputError(f"There is no file {source}.")
    return file, {"path": str(file)}


def _default_methods(task: str, is_large: bool) -> list[str]:
    too_slow = _NEIGHBOUR_METHODS if is_large else ()
    return [method for method in DEFAULT_METHODS[task] if method not in too_slow]


def _is_class(method: str) -> bool:
    """As opposed to a built-in id, which may have a dot in its variant: lr-gmm/width-0.5."""
    return ":" in method or "." in method.partition("/")[0]


def _method_entry(method: str) -> dict[str, str]:
    file, _, estimator = method.rpartition(":")
    return {"estimator": estimator} | ({"file": str(Path(file).absolute())} if file else {})


def _count_folds(entry: dict[str, Any]) -> int:
    from pelara.study.data.sources import read_dataset  # only this option needs pandas here

    return read_dataset(entry, Path(entry["path"])).summary["folds"]


def _run_into(out: Path, config: dict[str, Any], cores: str | None) -> int:
    """Work in a hidden folder, since Snakemake would empty a `figures` folder of the user's."""
    work = (out / delivery.WORK).absolute()
    results = work / "results" / _STUDY
    delivery.check_free(out)
    work.mkdir(parents=True, exist_ok=True)
    configfile = work / "config.yaml"
    configfile.write_text(yaml.safe_dump(config, sort_keys=False))
    page = results / "report.html"
    written_before = page.exists() and page.stat().st_mtime_ns
    earlier = delivery.originals(results, out)
    exit_code = run_study(["--directory", str(work)], _STUDY, [configfile], cores=cores)
    # A run with failed folds has a report too; one that stopped earlier has none of its own.
    if page.exists() and (exit_code == 0 or page.stat().st_mtime_ns != written_before):
        delivery.deliver(results, out, earlier)
        print(f"Copied to {out / page.name}, with tables, figures and scores.")
    return exit_code
