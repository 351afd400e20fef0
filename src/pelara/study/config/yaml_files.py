"""Reading YAML files the way their author meant them, and saying where one is wrong."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from pelara.errors import InputError
from pelara.study.names import nearest

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_PARAMETERS = ("params", "grid", "space", "defaults", "alpha", "rope")
_PYTHON_LITERAL = re.compile(r"None|[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            _refuse_repeated_keys(yaml.compose(file, _LOADER))
            file.seek(0)
            content = yaml.load(file, _LOADER)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold keys such as `datasets`, `methods` and `studies`.")
    return plain(content)


def _refuse_repeated_keys(node: yaml.Node | None) -> None:
    """PyYAML would silently keep the last of them."""
    seen = set()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if (name := str(key.value)) in seen:
            problem = f"the key {name!r} stands twice"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        seen.add(name)
        _refuse_repeated_keys(value)


def plain(value: Any, is_parameter: bool = False) -> Any:
    """Copy into dicts and lists. Among parameters, read 1e-3 and None as Python does."""
    if isinstance(value, Mapping):
        return {key: plain(item, is_parameter or key in _PARAMETERS) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, is_parameter) for item in value]
    if is_parameter and isinstance(value, str) and _PYTHON_LITERAL.fullmatch(value):
        return None if value == "None" else float(value)
    return value


def merge(old: Any, new: Any) -> Any:
    """Change only the keys that `new` names, at any depth."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merge(old.get(key), value) for key, value in new.items()}
    return new


def require_file(path: Path) -> None:
    if not path.is_file():
        siblings = [file.name for file in path.parent.glob(f"*{path.suffix}") if file.is_file()]
        raise InputError(
            f"there is no file {path}. {nearest(path.name, siblings[:20]) if siblings else ''}"
        )


@contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
