"""`pelara compare`: write the config that the options stand for, run it, and copy the report."""

import argparse
import filecmp
import sys
from pathlib import Path
from typing import Any

import yaml

from pelara.commands.default_methods import DEFAULT_METHODS, default_methods
from pelara.commands.file_options import add_file_options
from pelara.errors import InputError
from pelara.pipeline import data_files, messages
from pelara.pipeline.launch import run_study, workflow_home
from pelara.pipeline.output_folder import STUDY, OutputFolder
from pelara.study.config.loading import load_config
from pelara.study.data.entries import check_entry, expand_entry, file_name, is_url, stem_of, task_of
from pelara.study.names import path_name
from pelara.study.planning.plan import Plan
from pelara.study.storage.damage import DamagedFileError

HELP = "from your data files to a report, with no config"

# A large table has test sets so large that more folds would add time, but hardly any precision.
LARGE_FILE_BYTES = 5_000_000
_STUDY_OPTIONS = ("methods", "metric", "control", "folds", "repeats", "seed", "timeout")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="path or URL: CSV, TSV, xlsx, parquet, LIBSVM, ARFF or xarff",
    )
    add_file_options(parser)
    group = parser.add_argument_group("the comparison")
    group.add_argument(
        "--out", type=Path, metavar="DIR", help=f"default: results/<file name>, or results/{STUDY}"
    )
    group.add_argument(
        "--methods",
        nargs="+",
        metavar="ID",
        help="built-in ids, or classes such as sklearn.naive_bayes.GaussianNB or mine.py:Model",
    )
    group.add_argument("--metric", metavar="NAME", help="such as auc; default: brier, or tau")
    group.add_argument("--control", metavar="ID", help="the method to test the others against")
    group.add_argument("--folds", type=int, metavar="N", help="default: 10, or 5 for large files")
    group.add_argument("--repeats", type=int, metavar="N", help="default: 3, or 1 for large files")
    group.add_argument("--seed", type=int, metavar="N", help="default: 0")
    group.add_argument("--timeout", type=float, metavar="SECONDS", help="for each fold")
    group.add_argument("-c", "--cores", metavar="N", help="default: all")


def main(options: dict[str, Any]) -> int:
    """Options that are not the study's are keys of each data set's entry."""
    keys = dict(options)
    sources, path, cores = keys.pop("files"), keys.pop("out", None), keys.pop("cores", None)
    chosen = {key: keys.pop(key) for key in _STUDY_OPTIONS if key in keys}
    datasets = _datasets(sources, keys)
    task = _common_task(datasets)
    is_single = len(datasets) == 1
    shown = file_name(*datasets.values()) if is_single else f"{len(datasets)} data sets"
    study: dict[str, Any] = {"title": f"Methods compared on {shown}", "datasets": list(datasets)}
    study |= {"methods": DEFAULT_METHODS[task]} | chosen
    methods = {method: method_entry(method) for method in study["methods"] if is_class(method)}
    config = {"datasets": datasets, "methods": methods, "studies": {STUDY: study}}
    # Mistakes show before anything is read or written.
    plan = Plan(load_config(workflow_home(), config))

    out = OutputFolder(path or Path("results", path_name(*datasets) if is_single else STUDY))
    with out.claimed():
        summaries, sizes = zip(*(_read(plan, name, out.work) for name in datasets), strict=True)
        is_large = max(sizes) > LARGE_FILE_BYTES
        study |= {"folds": 5, "repeats": 1} if is_large else {"folds": 10, "repeats": 3}
        if "fold_column" in keys:
            study["folds"] = summaries[0]["folds"]
        if "methods" not in chosen:
            study["methods"], reasons = default_methods(task, summaries, is_large)
            _say(*reasons)
        study |= chosen
        return _run_into(out, config, cores)


def _datasets(sources: list[str], keys: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Seeds derive from a data set's name, so data.csv and data.xlsx get the same folds."""
    datasets: dict[str, dict[str, Any]] = {}
    for source in sources:
        if is_url(source):
            entries = [keys | {"url": source}]
        else:
            matches = expand_entry("", keys | {"path": source}, Path.cwd()).values()
            entries = [each | {"path": str(Path(each["path"]).absolute())} for each in matches]
        for entry in entries:
            check_entry(entry)
            if "path" in entry and not Path(entry["path"]).is_file():
                raise InputError(f"There is no file {source}.")
            if datasets.setdefault(name := stem_of(file_name(entry)), entry) != entry:
                raise InputError(f"Two files would both be named {name!r}. Rename one of them.")
    return datasets


def _common_task(datasets: dict[str, dict[str, Any]]) -> str:
    tasks = sorted({task_of(entry) for entry in datasets.values()})
    if len(tasks) > 1:
        raise InputError(f"The files mix {' and '.join(tasks)}. Compare each kind on its own.")
    return tasks[0]


def is_class(method: str) -> bool:
    """As opposed to a built-in id, which may have a dot in its variant: lr-gmm/width-0.5."""
    return ":" in method or "." in method.partition("/")[0]


def method_entry(method: str) -> dict[str, str]:
    file, _, estimator = method.rpartition(":")
    return {"estimator": estimator} | ({"file": str(Path(file).absolute())} if file else {})


def _read(plan: Plan, name: str, work: Path) -> tuple[dict[str, Any], int]:
    """Do the workflow's first steps, since the defaults depend on what the file holds.

    Returns the data set's summary and the size of its file.
    """
    from pelara.study.data.dataset import Dataset

    entry, data = plan.config.datasets[name], work / plan.data(name)
    downloads = [work / file for file in plan.download(name)]
    for file in downloads:
        if not (file.exists() and plan.is_pinned(name)):
            _fetch(plan, name, file, data)
    try:
        summary = Dataset.load(data).summary
    except DamagedFileError:  # or not there yet
        summary = data_files.store_dataset(entry, downloads, data)
        plan.check_unchanged(name, data)
    _say(*messages.changes(name, summary))
    return summary, (downloads[0] if downloads else Path(entry["path"])).stat().st_size


def _fetch(plan: Plan, name: str, file: Path, data: Path) -> None:
    """A URL may serve new bytes. The same ones leave the file alone, and refit nothing."""
    fresh = file.with_suffix(".new")
    data_files.download_file(plan.config, name, fresh)
    if file.exists() and filecmp.cmp(file, fresh, shallow=False):
        fresh.unlink()
    else:
        data.unlink(missing_ok=True)
        fresh.replace(file)


def _run_into(out: OutputFolder, config: dict[str, Any], cores: str | None) -> int:
    configfile = out.work / "config.yaml"
    configfile.write_text(yaml.safe_dump(config, sort_keys=False))
    target, folder = f"results/{STUDY}/report.html", ["--directory", str(out.work)]
    if exit_code := run_study(target, folder, [configfile], cores=cores):
        return exit_code
    out.copy_results()
    text, is_complete = messages.conclusion([out.results], out.path.resolve() / "report.html")
    print(text)
    return 0 if is_complete else 1


def _say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)
