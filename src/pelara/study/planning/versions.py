"""What a stored result depends on, as a digest that changes when the result could."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from pelara.study.config.code import Code
from pelara.study.config.loading import Entry
from pelara.study.config.methods import Method
from pelara.study.config.metrics import metrics_of
from pelara.study.names import path_name
from pelara.study.planning.digests import (
    NUMERICAL,
    PACKAGE,
    Reference,
    current_digest,
    digest,
    file_digest,
    imported_modules,
    is_ours,
    library_versions,
    locate,
    read_source,
    source_digest,
    trace,
)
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


class _Traced(NamedTuple):
    digest: str
    own_files: dict[Path, str]  # the user's source files, with the hashes of their bytes
    libraries: dict[str, str]  # with their versions


def dataset_version(name: str, entry: Entry) -> str:
    content = current_digest(Path(entry["path"])) if "path" in entry else None
    ignored = _COSMETIC | ({"url"} if "sha256" in entry else set())
    read, split = "pelara.study.data.sources.read_dataset", "pelara.study.folds.splits.assign_folds"
    code = code_digest(read, split, skip=_unused_by(entry))
    return digest(name, {key: entry[key] for key in entry.keys() - ignored}, content, code)


@cache
def code_digest(*functions: str, skip: tuple[str, ...] = ()) -> str:
    """The fingerprint of some of pelara's functions and of what they use."""
    return _trace(tuple(map(Code, functions)), skip=skip).digest


def method_version(method: Method, dataset: str) -> str:
    """A folder name that changes with the method's settings, code and files."""
    traced = _trace_method(method)
    files = [_first_digest(file) for file in method.files(dataset)]
    essence = digest(FORMAT_VERSION, method.settings(), traced.digest, traced.libraries, files)
    return f"{path_name(method.id)}-{essence}"


def tracked_files(method: Method, dataset: str) -> dict[Path, str]:
    """The user's files behind `method_version`, with their digests when this run first saw them."""
    files = {file: _first_digest(file) for file in method.files(dataset)}
    return files | _trace_method(method).own_files


def libraries_of(method: Method) -> dict[str, str]:
    """Those that its entry names or its own files import, and the numerical ones that it runs."""
    return _trace_method(method).libraries


def scoring_version(study: Entry) -> str:
    """Changes with the study's metrics, and with their code."""
    metrics = [
        (name, metric.settings(), traced.digest, traced.libraries)
        for name, metric in metrics_of(study).items()
        for traced in [_trace(tuple(metric.code()), (metric.folder,) if metric.folder else ())]
    ]
    code = code_digest("pelara.study.evaluation.scoring.score_folds")
    return digest(study.get("metric"), metrics, code)


def results_version(description: Entry) -> str:
    """Changes with what a study's results say, and with the release that writes them."""
    code = code_digest("pelara.study.aggregate.aggregate")
    return digest(repr(description), code, version("pelara"))


@cache
def report_digest() -> str:
    """All of pelara's files. Tracing the report's code would cost every run a tenth of a second."""
    files = (file for file in PACKAGE.rglob("*.*") if "__pycache__" not in file.parts[-2:])
    return digest(sorted(file_digest(file) for file in files if file.is_file()))


def _trace_method(method: Method) -> _Traced:
    code = (Code("pelara.study.fitting.run.run_fold"), *method.code())
    folders = filter(None, [method.folder, method.tuned_by and method.tuned_by.folder])
    return _trace(code, tuple(folders), _unused_by(method.entry))


def _unused_by(entry: Entry) -> tuple[str, ...]:
    unused = (name for name, keys in _RUNS_ONLY_FOR.items() if entry.keys().isdisjoint(keys))
    return tuple(f"pelara.study.{name}" for name in unused)


@cache
def _trace(
    code: tuple[Code, ...], folders: tuple[Path, ...] = (), skip: tuple[str, ...] = ()
) -> _Traced:
    files = [each.file for each in code if each.file]
    folders = (*(file.parent for file in files), *folders)
    named = [each.name.rpartition(".") for each in code if not each.file]
    roots = [root for module, _, name in named for root in locate(module, name, *folders)]
    traced = trace([*roots, *map(Reference, files)], folders, skip)
    sources = {file: read_source(file) for file, _ in traced}
    own = {file: source for file, source in sources.items() if not is_ours(file)}
    modules = [module.partition(".")[0] for module, *_ in named]
    for file, source in sources.items():
        modules += [name for name in imported_modules(source) if file in own or name in NUMERICAL]
    return _Traced(
        source_digest(traced),
        {file: hashlib.sha256(source).hexdigest() for file, source in own.items()},
        dict(sorted(item for module in modules for item in library_versions(module).items())),
    )
