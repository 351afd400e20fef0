"""Fingerprints of one Python file, in which comments, docstrings and layout never count."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from pelara.study.planning.digests import digest

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_Scope = ast.Module | _Definition


class Import(NamedTuple):
    """`from <dots><module> import <name> as <bound>`. A plain `import` has no name."""

    bound: str
    module: str
    name: str | None = None
    dots: int = 0


class Syntax:
    """A parsed file, with its `imports` at any depth."""

    def __init__(self, source: bytes) -> None:
        try:
            tree = ast.parse(source)
        except (SyntaxError, ValueError):  # the method's folds will fail, and say why
            tree = ast.Module([ast.Expr(ast.Constant(source))], [])
        keeps_docs = b"__doc__" in source or b"getdoc" in source  # the code may read them
        self._body = tree.body
        self.imports: list[Import] = []
        for node in _statements(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    bound = alias.asname or alias.name.partition(".")[0]
                    self.imports.append(Import(bound, alias.name))
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    bound = alias.asname or alias.name
                    self.imports.append(Import(bound, node.module or "", alias.name, node.level))
            elif isinstance(node, _Scope) and not keeps_docs and ast.get_docstring(node, False):
                del node.body[0]

    @cached_property
    def digest(self) -> str:
        return digest([_summary(statement).digest for statement in self._body])

    def behind(self, name: str) -> tuple[str, list[Import], set[str]]:
        """The fingerprint of one name, the imports that may bind it, and the names that it uses."""
        imports = [each for each in self.imports if each.bound in (name, "*")]
        statements = [*self._definitions.get(name, ()), *self._definitions.get(None, ())]
        fingerprint = digest(imports, [_summary(statement).digest for statement in statements])
        return fingerprint, imports, _names_in(statements) & self._bound_names

    @cached_property
    def _definitions(self) -> dict[str | None, list[ast.stmt]]:
        """The top-level statements behind each name. Those under None could affect any name."""
        body = [node for node in self._body if not isinstance(node, ast.Import | ast.ImportFrom)]
        functions = {node.name for node in body if isinstance(node, _Definition)}
        found: dict[str | None, list[ast.stmt]] = {}
        for node in body:
            names: list[str | None] = [None]
            if isinstance(node, _Definition):
                # `@overload(f)` and `@f.register` change what f does.
                changed = [each for each in node.decorator_list if not isinstance(each, ast.Name)]
                names = [node.name, *(functions & _names_in(changed))]
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                names = [*_names_in(targets)]
            for name in names:
                found.setdefault(name, []).append(node)
        return found

    @cached_property
    def _bound_names(self) -> set[str]:
        return {*filter(None, self._definitions), *(each.bound for each in self.imports)}


syntax_of = cache(Syntax)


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


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but much quicker for not entering expressions."""
    yield node
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for statement in getattr(node, block, ()):
            yield from _statements(statement)
