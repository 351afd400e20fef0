"""`pelara predict`: fit on one file, and write another's rows with their predictions."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pelara.commands.compare import is_class, method_entry
from pelara.commands.file_options import add_file_options
from pelara.errors import InputError
from pelara.pipeline.launch import workflow_home
from pelara.study.config.loading import load_config
from pelara.study.config.methods import check_methods
from pelara.study.config.metrics import check_metrics, deciding_metric, metrics_of
from pelara.study.config.studies import Study
from pelara.study.config.yaml_files import merge, read_yaml
from pelara.study.data.entries import Entry, task_of
from pelara.study.names import inert
from pelara.study.storage.atomic import atomic_path

if TYPE_CHECKING:
    import pandas as pd

    from pelara.study.data.new_rows import NewRows

HELP = "fit on a training file, and add predictions to the rows of a new one"

_DEFAULT_METHODS = {"classification": "auto", "ranking": "auto-rank", "items": "item-pl"}
_FOR_SPARSE_DATA = {"classification": "pelara", "ranking": "lin-pl"}
_FILES = ("new", "train", "configfile")
_OWN_OPTIONS = (*_FILES, "new_sheet", "out", "method", "metric", "seed", "cores")
_NAME = "pelara predict"  # of its entries in the config
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".parquet": None}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("new", type=Path, metavar="NEW", help="the rows to predict; they need no target")
    add("--new-sheet", metavar="SHEET", help="of NEW, if it is a workbook")
    add("--train", type=Path, required=True, metavar="FILE", help="the rows to learn from")
    add("--out", type=Path, required=True, metavar="FILE", help="a .csv, .tsv or .parquet file")
    add("--method", metavar="ID", help="an id, or a class such as mine.py:Model; default: auto")
    add("--configfile", type=Path, metavar="FILE", help="where your method or metric is defined")
    add("--metric", metavar="NAME", help="for the estimate of quality, and for tuning")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("-c", "--cores", type=int, default=os.cpu_count(), metavar="N", help="default: all")
    add_file_options(parser)


def main(options: dict[str, Any]) -> int:
    from pelara.study.data.new_rows import read_new_rows
    from pelara.study.fitting import new_data

    out, seed, threads = options["out"], options["seed"], max(options["cores"], 1)
    _check_paths(out, [options[key] for key in _FILES if key in options])
    entry = {key: value for key, value in options.items() if key not in _OWN_OPTIONS}
    entry["path"] = str(options["train"].absolute())
    task = task_of(entry)
    study = _study(entry, options, _DEFAULT_METHODS[task])

    dataset, new = read_new_rows(entry, options["new"], options.get("new_sheet"))
    for line in (*dataset.summary.get("changes", ()), *new.changes):
        print(line, file=sys.stderr)
    if dataset.summary["sparse"]:
        study = _study(entry, options, _FOR_SPARSE_DATA[task])
    (method,) = study.methods.values()
    if "prediction" in new.cells:
        raise InputError(f"{options['new']} has a column 'prediction' already. Rename it.")
    try:
        added = new_data.predict_new(method, dataset, new, seed, threads)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{method.id} failed: {error}") from None
    _write(new, added, out)
    rows = f"{len(added):,} row{'s' * (len(added) > 1)}"
    print(f"Wrote {rows} to {out}, predicted by {method.id}.")

    metrics = [deciding_metric(study.entry, task)]
    metrics += [m for m in [metrics_of({})["accuracy"]] if task in m.tasks and m != metrics[0]]
    try:
        scores, size = new_data.held_out(method, dataset, metrics, seed, threads)
    except Exception as error:  # the predictions stand, whatever a smaller fit does
        print(f"There is no estimate of its quality: {error}")
        return 0
    print(f"On {size:,} held-out {'cases' if task == 'items' else 'rows'} of the training file:")
    for metric, (own, baseline) in zip(metrics, scores, strict=True):
        print(f"  {metric.title}: {own:.3f} (without features: {baseline:.3f})")
    return 0


def _check_paths(out: Path, inputs: list[Path]) -> None:
    for path in inputs:
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        if out.exists() and out.samefile(path):
            raise InputError(f"--out would overwrite {path}. Choose another name.")
    if out.suffix.lower() not in _SEPARATORS or out.is_dir():
        raise InputError(f"--out must be a file that ends in {', '.join(_SEPARATORS)}.")


def _study(entry: Entry, options: dict[str, Any], default: str) -> Study:
    """The options as a study of one method, which checks them as any other."""
    files = [options["configfile"].absolute()] if "configfile" in options else []
    own = read_yaml(files[0]) if files else {}
    own = {key: own[key] for key in ("methods", "metrics") if own.get(key)}
    name = options.get("method", default)
    if is_class(name) and name.partition("/")[0] not in own.get("methods", {}):
        own = merge(own, {"methods": {name: method_entry(name)}})
    study = {"datasets": [_NAME], "methods": [name], "seed": options["seed"]}
    study |= {"metric": options["metric"]} if "metric" in options else {}
    own |= {"datasets": {_NAME: entry}, "studies": {_NAME: study}}
    made = load_config(workflow_home(), own, files).studies[_NAME]
    methods = list(made.methods.values())
    if len(methods) > 1 or methods[0].kind == "predictions" or methods[0].conda:
        raise InputError("--method must be one estimator, or one command without `conda`.")
    check_methods(methods)
    check_metrics([deciding_metric(made.entry, task_of(entry))])
    return made


def _write(new: "NewRows", added: "pd.DataFrame", out: Path) -> None:
    table = new.cells.join(added)
    with atomic_path(out) as partial:
        if not (separator := _SEPARATORS[out.suffix.lower()]):
            return table.to_parquet(partial, index=False)
        # What was text by its type must not become a formula. A CSV file's cells stay as they were.
        for name in table if new.format != "csv" else ["prediction"]:
            if table[name].dtype.kind in "OU":
                table[name] = table[name].map(inert)
        table.to_csv(partial, sep=separator, index=False)
