"""Following imports from a class or function to all the code and the libraries that it uses.

Source is read and never imported, so planning stays quick and a broken method cannot stop it.
A file of the user's counts as a whole. Of pelara's own files, only the names in use do.
"""

import hashlib
import importlib.metadata
import importlib.util
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pelara
from pelara.study.config.code import Code
from pelara.study.planning.digests import digest
from pelara.study.planning.syntax import Import, syntax_of

PACKAGE = Path(pelara.__file__).resolve().parent
# Of the libraries that pelara imports, these can alter a prediction. By module, their distribution.
_NUMERICAL = {name: name for name in ("numpy", "scipy", "numba", "pandas", "lightgbm", "optuna")}
_NUMERICAL["sklearn"] = "scikit-learn"

_HOMES: dict[str, str] = vars(pelara)["_HOMES"]  # the module of each estimator
_PYTHON = {Path(prefix, "lib").resolve() for prefix in (sys.prefix, sys.base_prefix)}
_PYTHON.add(Path(hashlib.__file__).resolve().parent)

_source = cache(Path.read_bytes)  # a file as it was when this run first saw it
# This reads a file of every distribution, which the built-in studies can do without.
_distributions = cache(importlib.metadata.packages_distributions)


class Trace(NamedTuple):
    digest: str
    user_files: dict[Path, str]  # with the hashes of their bytes
    libraries: dict[str, str]  # with their versions


class _Reference(NamedTuple):
    """A source file, and the name that is taken from it (None for all of them)."""

    file: Path
    name: str | None = None


@cache
def trace(*code: Code, folders: tuple[Path, ...] = (), skip: tuple[str, ...] = ()) -> Trace:
    """The user's modules are beside the files of `code`, or in `folders`.

    `skip` names modules of pelara that are imported, but known not to run.
    """
    pending = [_Reference(each.file) for each in code if each.file]
    folders = (*(file.parent for file, _ in pending), *folders)
    modules = set()
    for module, _, name in (each.name.rpartition(".") for each in code if not each.file):
        pending += _locate(module, name, folders)
        modules.add(module.partition(".")[0])

    skipped = {file for module in skip for file, _ in _locate(module, None, ())}
    found: dict[_Reference, str] = {}
    while pending:
        reference = pending.pop()
        if reference not in found and reference.file not in skipped:
            found[reference], used = _inspect(reference, folders)
            pending += used

    user_files = {}
    for file in {file for file, _ in found}:
        imports = syntax_of(_source(file)).imports
        imported = {each.module.partition(".")[0] for each in imports if not each.dots}
        modules |= imported & _NUMERICAL.keys() if is_ours(file) else imported
        if not is_ours(file):
            user_files[file] = hashlib.sha256(_source(file)).hexdigest()
    libraries = sorted(item for module in modules for item in library_versions(module).items())
    return Trace(digest(sorted(set(found.values()))), user_files, dict(libraries))


@cache
def is_ours(file: Path) -> bool:
    return file.is_relative_to(PACKAGE)


def is_installed(file: Path) -> bool:
    """Whether a file belongs to Python or to a library, and so to a version."""
    return bool({"site-packages", "dist-packages"} & set(file.parts) or _PYTHON & set(file.parents))


@cache
def library_versions(top: str) -> dict[str, str]:
    """The installed distributions that provide a top-level module of someone else's."""
    if top == "pelara":
        return {}
    providers = [_NUMERICAL[top]] if top in _NUMERICAL else _distributions().get(top, [])
    try:
        return {name: _version(name) for name in providers}
    except importlib.metadata.PackageNotFoundError:  # Optuna is an extra
        return {}


def _version(name: str) -> str:
    """A package that pip took from a folder or a repository keeps its number through any edit."""
    package = importlib.metadata.distribution(name)
    if not package.read_text("direct_url.json") or "conda" in str(package.read_text("INSTALLER")):
        return package.version
    code = (file for file in package.files or () if file.suffix in (".py", ".so") and file.hash)
    return f"{package.version}+{digest(sorted(str(file.hash) for file in code))}"


@cache
def _inspect(reference: _Reference, folders: tuple[Path, ...]) -> tuple[str, list[_Reference]]:
    """The fingerprint of what `reference` stands for, and what that refers to."""
    file, name = reference
    syntax = syntax_of(_source(file))
    text, imports, names = syntax.behind(name) if name else (syntax.digest, syntax.imports, set())
    folders = () if is_ours(file) else folders
    imported = [found for each in imports for found in _follow(each, file, folders)]
    return text, imported + [_Reference(file, other) for other in names]


def _follow(statement: Import, file: Path, folders: tuple[Path, ...]) -> list[_Reference]:
    """The source that an import in `file` leads to."""
    _, module, name, dots = statement
    if dots:
        base = file.parents[dots - 1].joinpath(*module.split("."))
        return [_Reference(found) for found in map(_module_file, (base, base / str(name))) if found]
    if name not in (None, "*"):
        return _locate(module, name, folders)
    # `import pelara` and `from pelara import *` reach the estimators that the file mentions.
    mentioned = (each for each in _HOMES if module == "pelara" and each.encode() in _source(file))
    estimators = [found for each in mentioned for found in _locate(module, each, ())]
    return _locate(module, None, folders) + estimators


@cache
def _locate(module: str, name: str | None, folders: tuple[Path, ...]) -> list[_Reference]:
    """The source behind `from module import name`; nothing for an installed library."""
    if module == "pelara" and name in _HOMES:
        module = _HOMES[name]
    top, *rest = module.split(".")
    root = _source_root(top, folders)
    if root is None:
        return []
    base = root.joinpath(top, *rest)
    # Importing a module runs the packages around it. In pelara, those do nothing.
    depths = () if top == "pelara" else range(len(rest) + 1)
    packages = (_module_file(root.joinpath(top, *rest[:depth])) for depth in depths)
    found = [_Reference(file) for file in packages if file]
    if name and (submodule := _module_file(base / name)):
        found.append(_Reference(submodule))
    elif file := _module_file(base):
        found.append(_Reference(file, name if top == "pelara" else None))
    return found


@cache
def _source_root(top: str, folders: tuple[Path, ...]) -> Path | None:
    """The folder that holds a top-level module, unless that is an installed library."""
    if top == "pelara":
        return PACKAGE.parent
    spec = importlib.util.find_spec(top) if top.isidentifier() else None
    if spec is None or (spec.origin is None and folders):
        return next((f for f in folders if (f / top).is_dir() or _module_file(f / top)), None)
    origin = Path(spec.origin or "")
    if is_installed(origin) or top in sys.stdlib_module_names or origin.suffix != ".py":
        return None
    return origin.parents[1] if spec.submodule_search_locations else origin.parent


@cache
def _module_file(base: Path) -> Path | None:
    candidates = (base / "__init__.py", base.with_name(f"{base.name}.py"))
    return next((file for file in candidates if file.is_file()), None)
