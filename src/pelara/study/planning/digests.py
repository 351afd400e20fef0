"""Fingerprints of data and of source code, which decide what has to run again.

Source is read and never imported, so planning stays quick and a broken method cannot stop it.
Comments, docstrings and layout never count. Of pelara's own files, only the names in use do.
"""

import ast
import hashlib
import importlib.metadata
import importlib.util
import json
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pelara

PACKAGE = Path(pelara.__file__).parent
# Of the libraries that pelara imports, these can alter a prediction. By module, their distribution.
NUMERICAL = {name: name for name in ("numpy", "scipy", "numba", "pandas", "lightgbm", "optuna")}
NUMERICAL["sklearn"] = "scikit-learn"

_HOMES: dict[str, str] = vars(pelara)["_HOMES"]  # the module of each estimator
_PYTHON = {Path(prefix, "lib").resolve() for prefix in (sys.prefix, sys.base_prefix)}
_PYTHON.add(Path(ast.__file__).resolve().parent)
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_ImportStatement = ast.Import | ast.ImportFrom


class Reference(NamedTuple):
    """A source file, and the name that is taken from it (None for all of them)."""

    file: Path
    name: str | None = None


class _Import(NamedTuple):
    """`from <dots><module> import <name> as <bound>`. A plain `import` has no name."""

    bound: str
    module: str
    name: str | None = None
    dots: int = 0


def digest(*parts: object) -> str:
    """A short fingerprint of JSON-like values."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def file_digest(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def current_digest(path: Path) -> str:
    """Like `file_digest`, but a file that has not been written to is read only once."""
    status = path.stat()
    return _digest_in_state(path, status.st_ctime_ns, status.st_size)


@cache
def _digest_in_state(path: Path, *_: int) -> str:
    return file_digest(path)


def trace(
    roots: Iterable[Reference], folders: tuple[Path, ...] = (), skip: Iterable[str] = ()
) -> dict[Reference, str]:
    """Fingerprint the roots and all that they use from pelara, or from the user's `folders`.

    `skip` names modules of pelara that are imported, but known not to run.
    """
    skipped = {reference.file for module in skip for reference in locate(module)}
    found: dict[Reference, str] = {}
    pending = list(roots)
    while pending:
        reference = pending.pop()
        if reference not in found and reference.file not in skipped:
            found[reference], used = _inspect(reference, folders)
            pending += used
    return found


def source_digest(traced: dict[Reference, str]) -> str:
    return digest(sorted(set(traced.values())))


@cache
def syntax_digest(source: bytes) -> str:
    return digest([_summary(statement).digest for statement in _parse(source).body])


@cache
def read_source(file: Path) -> bytes:
    """A file as it was when this run first saw it."""
    return file.read_bytes()


@cache
def imported_modules(source: bytes) -> list[str]:
    return [found.module.partition(".")[0] for found in _imports(source) if not found.dots]


@cache
def is_ours(file: Path) -> bool:
    return file.is_relative_to(PACKAGE)


def is_installed(file: Path) -> bool:
    """Whether a file belongs to Python or to a library, and so to a version."""
    return bool({"site-packages", "dist-packages"} & set(file.parts) or _PYTHON & set(file.parents))


@cache
def locate(module: str, name: str | None = None, *folders: Path) -> list[Reference]:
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
    found = [Reference(file) for file in packages if file]
    if name and (submodule := _module_file(base / name)):
        found.append(Reference(submodule))
    elif file := _module_file(base):
        found.append(Reference(file, name if top == "pelara" else None))
    return found


@cache
def library_versions(top: str) -> dict[str, str]:
    """The installed distributions that provide a top-level module of someone else's."""
    if top == "pelara":
        return {}
    providers = [NUMERICAL[top]] if top in NUMERICAL else _distributions().get(top, [])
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


# This reads a file of every distribution, which the built-in studies can do without.
_distributions = cache(importlib.metadata.packages_distributions)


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


@cache
def _inspect(reference: Reference, folders: tuple[Path, ...]) -> tuple[str, list[Reference]]:
    """The fingerprint of what `reference` stands for, and what that refers to."""
    file, name = reference
    source = read_source(file)
    folders = () if is_ours(file) else folders
    imports = [found for found in _imports(source) if name is None or found.bound in (name, "*")]
    imported = [found for statement in imports for found in _follow(statement, file, folders)]
    if name is None:
        return syntax_digest(source), imported
    definitions = _definitions(source)
    statements = [*definitions.get(name, ()), *definitions.get(None, ())]
    used = _names_in(statements) & _bound_names(source)
    text = digest(imports, [_summary(statement).digest for statement in statements])
    return text, imported + [Reference(file, other) for other in used]


@cache
def _parse(source: bytes) -> ast.Module:
    """The syntax tree without docstrings, unless the code may read them."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # the method's folds will fail, and say why
        return ast.Module([ast.Expr(ast.Constant(source))], [])
    if b"__doc__" not in source and b"getdoc" not in source:
        for node in (tree, *_statements(tree)):
            if isinstance(node, ast.Module | _Definition) and ast.get_docstring(node, False):
                del node.body[0]
    return tree


class _Summary(NamedTuple):
    digest: str
    names: set[str]


@cache
def _summary(root: ast.AST) -> _Summary:
    """In one pass, which takes a third of the time of `ast.unparse` and `ast.walk`."""
    parts: list[object] = []
    names = set()
    pending: list[object] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, ast.Name):
            names.add(item.id)
            parts.append([item.id])
        elif isinstance(item, ast.AST):
            parts.append([type(item).__name__, "node"])
            pending += [getattr(item, field, None) for field in item._fields]
        elif isinstance(item, list):
            parts.append([len(item)])
            pending += item
        else:
            parts.append(item)
    return _Summary(hashlib.sha256(repr(parts).encode()).hexdigest(), names)


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return set().union(*(_summary(node).names for node in nodes))


@cache
def _definitions(source: bytes) -> dict[str | None, list[ast.stmt]]:
    """The top-level statements behind each name. Those under None could affect any name."""
    body = [node for node in _parse(source).body if not isinstance(node, _ImportStatement)]
    functions = {node.name for node in body if isinstance(node, _Definition)}
    found: dict[str | None, list[ast.stmt]] = {}
    for statement in body:
        names: list[str | None] = [None]
        if isinstance(statement, _Definition):
            # `@overload(f)` and `@f.register` change what f does.
            changed = [each for each in statement.decorator_list if not isinstance(each, ast.Name)]
            names = [statement.name, *(functions & _names_in(changed))]
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            names = [*_names_in(targets)]
        for name in names:
            found.setdefault(name, []).append(statement)
    return found


@cache
def _bound_names(source: bytes) -> set[str]:
    return {*filter(None, _definitions(source)), *(found.bound for found in _imports(source))}


@cache
def _imports(source: bytes) -> list[_Import]:
    found: list[_Import] = []
    for node in _statements(_parse(source)):
        if isinstance(node, ast.Import):
            found += [
                _Import(alias.asname or alias.name.partition(".")[0], alias.name)
                for alias in node.names
            ]
        elif isinstance(node, ast.ImportFrom):
            found += [
                _Import(alias.asname or alias.name, node.module or "", alias.name, node.level)
                for alias in node.names
            ]
    # `import pelara` and `from pelara import *` reach the estimators that the file mentions.
    if any(each.module == "pelara" and each.name in (None, "*") for each in found):
        found += [_Import(name, "pelara", name) for name in _HOMES if name.encode() in source]
    return found


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but much quicker for not entering expressions."""
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for statement in getattr(node, block, ()):
            yield statement
            yield from _statements(statement)


def _follow(statement: _Import, file: Path, folders: tuple[Path, ...]) -> list[Reference]:
    """The source that an import in `file` leads to."""
    _, module, name, dots = statement
    if not dots:
        return locate(module, None if name == "*" else name, *folders)
    base = file.parents[dots - 1].joinpath(*module.split("."))
    return [Reference(found) for found in map(_module_file, (base, base / str(name))) if found]
