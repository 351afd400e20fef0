"""What a stored result depends on, as a digest that changes when the result could."""

from functools import cache

from pelara.study.config import Entry
from pelara.study.digests import (
    PACKAGE,
    Reference,
    digest,
    file_digest,
    library_versions,
    locate,
    source_digest,
)
from pelara.study.methods import Method
from pelara.study.names import path_name
from pelara.study.protocol import FORMAT_VERSION

# These keys of an entry have no effect on a prediction. A file counts by its content.
_COSMETIC = {"title", "citation", "task", "timeout", "path", "file", "mirror_name"}


def dataset_version(name: str, entry: Entry) -> str:
    content = file_digest(entry["path"]) if "path" in entry else None
    code = code_digest("pelara.study.data.sources", "pelara.study.splits")
    return digest(name, _essence(entry), content, code)


@cache
def code_digest(*modules: str) -> str:
    """The fingerprint of some of pelara's modules and of what they import."""
    return source_digest(root for module in modules for root in locate(module))


def method_version(method: Method) -> str:
    """A folder name that changes with the method's settings, its source and the fold's source."""
    roots = locate("pelara.study.fold")
    for part in method.parts():
        module, _, name = part["estimator"].rpartition(".")
        if "file" in part:
            roots.append(Reference(method.folder / part["file"]))
        else:
            roots += locate(module, name, method.folder)
    unused = [] if "grid" in method.entry else locate("pelara.study.tuning")
    code = source_digest(roots, method.folder, skip=unused)
    version = digest(FORMAT_VERSION, _essence(method.entry), code, libraries_of(method))
    return f"{path_name(method.id)}-{version}"


def _essence(entry: Entry) -> Entry:
    return {key: value for key, value in entry.items() if key not in _COSMETIC}


def libraries_of(method: Method) -> dict[str, str]:
    modules = [part["estimator"] for part in method.parts() if "file" not in part]
    return {name: value for module in modules for name, value in library_versions(module).items()}


@cache
def report_digest() -> str:
    """The report's code, and its templates and published figures, which no import names."""
    folders = (PACKAGE / "report" / "templates", PACKAGE / "study" / "published")
    files = [file for folder in folders for file in sorted(folder.iterdir()) if file.is_file()]
    return digest(code_digest("pelara.report.build"), [file_digest(file) for file in files])
