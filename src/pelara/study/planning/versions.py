"""What a stored result depends on, as a digest that changes when the result could."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from pelara.study.config.code import Code
from pelara.study.config.methods import Method
from pelara.study.config.metrics import metrics_of
from pelara.study.data.entries import Entry
from pelara.study.names import path_name
from pelara.study.planning.digests import current_digest, digest, file_digest
from pelara.study.planning.tracing import PACKAGE, Trace, trace
from pelara.study.storage import FORMAT_VERSION

# These keys of a data set's entry have no effect on a prediction. A file counts by its content.
_COSMETIC = {"title", "citation", "path", "mirror_name"}
# Modules that a job imports, but runs only for an entry with one of these keys.
_RUNS_ONLY_FOR = {
    "data.download": (),
    "data.embedded": ("embedded",),
    "data.synthetic": ("synthetic",),
    "data.openml_tasks": ("openml_task",),
    "fitting.tuning": ("grid", "search"),
    "fitting.search": ("search",),
    "fitting.command": ("command",),
    "fitting.imported": ("predictions",),
}

_first_digest = cache(current_digest)


def dataset_version(name: str, entry: Entry) -> str:
    content = current_digest(Path(entry["path"])) if "path" in entry else None
    ignored = _COSMETIC | ({"url"} if "sha256" in entry else set())
    read, split = "pelara.study.data.sources.read_dataset", "pelara.study.folds.splits.assign_folds"
    code = trace(Code(read), Code(split), skip=_unused_by(entry)).digest
    return digest(name, {key: entry[key] for key in entry.keys() - ignored}, content, code)


def method_version(method: Method, dataset: str) -> str:
    """A folder name that changes with the method's settings, code and files."""
    traced = trace_method(method)
    files = [_first_digest(file) for file in method.files(dataset)]
    essence = digest(FORMAT_VERSION, method.settings(), traced.digest, traced.libraries, files)
    return f"{path_name(method.id)}-{essence}"


def tracked_files(method: Method, dataset: str) -> dict[Path, str]:
    """The user's files behind `method_version`, with their digests when this run first saw them."""
    files = {file: _first_digest(file) for file in method.files(dataset)}
    return files | trace_method(method).user_files


def scoring_version(study: Entry) -> str:
    """Changes with the study's metrics, and with their code."""
    parts = [study.get("metric"), trace(Code("pelara.study.evaluation.scoring.score_folds")).digest]
    for name, metric in metrics_of(study).items():
        traced = trace(*metric.code(), folders=(metric.folder,) if metric.folder else ())
        parts.append((name, metric.settings(), traced.digest, traced.libraries))
    return digest(parts)


def results_version(description: Entry) -> str:
    """Changes with what a study's results say, and with the release that writes them."""
    code = trace(Code("pelara.study.aggregate.aggregate")).digest
    return digest(repr(description), code, version("pelara"))


@cache
def report_digest() -> str:
    """All of pelara's files. Tracing the report's code would cost every run a tenth of a second."""
    files = (file for file in PACKAGE.rglob("*.*") if "__pycache__" not in file.parts[-2:])
    return digest(sorted(file_digest(file) for file in files if file.is_file()))


def trace_method(method: Method) -> Trace:
    """The code that its folds run, with the libraries that its entry or the user's files name."""
    code = (Code("pelara.study.fitting.run.run_fold"), *method.code())
    folders = filter(None, [method.folder, method.tuned_by and method.tuned_by.folder])
    return trace(*code, folders=tuple(folders), skip=_unused_by(method.entry))


def _unused_by(entry: Entry) -> tuple[str, ...]:
    unused = (name for name, keys in _RUNS_ONLY_FOR.items() if entry.keys().isdisjoint(keys))
    return tuple(f"pelara.study.{name}" for name in unused)
