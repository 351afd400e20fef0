"""What a stored result depends on, as a digest that changes when the result could."""

from functools import cache
from pathlib import Path

from pelara.study.config.loading import Entry
from pelara.study.config.methods import Method
from pelara.study.names import path_name
from pelara.study.planning.digests import (
    PACKAGE,
    Reference,
    digest,
    file_digest,
    imported_modules,
    library_versions,
    locate,
    read_source,
    source_digest,
    trace,
)
from pelara.study.storage import FORMAT_VERSION

# These keys of an entry have no effect on a prediction. A file counts by its content.
_COSMETIC = {"title", "citation", "task", "timeout", "path", "file", "mirror_name"}


def dataset_version(name: str, entry: Entry) -> str:
    content = file_digest(entry["path"]) if "path" in entry else None
    code = code_digest("pelara.study.data.sources", "pelara.study.folds.splits")
    return digest(name, _essence(entry), content, code)


@cache
def code_digest(*modules: str) -> str:
    """The fingerprint of some of pelara's modules and of what they import."""
    return source_digest(trace(root for module in modules for root in locate(module)))


def method_version(method: Method) -> str:
    """A folder name that changes with the method's settings, its source and the fold's source."""
    code = source_digest(_trace(method))
    version = digest(FORMAT_VERSION, _essence(method.entry), code, libraries_of(method))
    return f"{path_name(method.id)}-{version}"


def own_sources(method: Method) -> dict[Path, bytes]:
    """The user's files behind a method, as they were when this run first saw them."""
    files = {reference.file for reference in _trace(method)}
    return {file: read_source(file) for file in sorted(files) if not file.is_relative_to(PACKAGE)}


def _trace(method: Method) -> dict[Reference, str]:
    files = [method.folder / part["file"] for part in method.parts() if "file" in part]
    folders = (method.folder, *(file.parent for file in files))
    roots = [*locate("pelara.study.fitting.run"), *map(Reference, files)]
    for part in method.parts():
        if "file" not in part:
            module, _, name = part["estimator"].rpartition(".")
            roots += locate(module, name, *folders)
    unused = [] if "grid" in method.entry else locate("pelara.study.fitting.tuning")
    return trace(roots, folders, skip=unused)


def _essence(entry: Entry) -> Entry:
    return {key: value for key, value in entry.items() if key not in _COSMETIC}


def libraries_of(method: Method) -> dict[str, str]:
    """The versions of the libraries that a method's entry names, or that its own files import."""
    modules = [part["estimator"] for part in method.parts() if "file" not in part]
    modules += [name for text in own_sources(method).values() for name in imported_modules(text)]
    return {name: value for module in modules for name, value in library_versions(module).items()}


@cache
def report_digest() -> str:
    """The report's code, and its templates and published figures, which no import names."""
    folders = (PACKAGE / "report" / "templates", PACKAGE / "study" / "published")
    files = [file for folder in folders for file in sorted(folder.iterdir()) if file.is_file()]
    return digest(code_digest("pelara.report.build"), [file_digest(file) for file in files])
