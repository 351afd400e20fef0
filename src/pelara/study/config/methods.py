"""From a method's config entry to its estimator."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from pelara.errors import InputError
from pelara.study.names import nearest, path_name


@dataclass(frozen=True)
class Method:
    """A config entry, and the folder in which its files and modules are found."""

    id: str
    entry: dict[str, Any]
    folder: Path

    def parts(self) -> list[dict[str, Any]]:
        """The entry itself and every estimator that is nested in its parameters."""
        return list(_estimators_in(self.entry))

    def build(self, seed: int) -> Any:
        """Return an unfitted estimator. Every unset `random_state` in it becomes `seed`."""
        # Cached bytecode would miss an edit made within a second, and litter the user's folder.
        sys.dont_write_bytecode = True
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        estimator = self._construct(self.entry)
        params = estimator.get_params() if hasattr(estimator, "get_params") else {}
        for key in self.entry.get("grid", {}):
            if key not in params:
                raise InputError(f"`grid` names no parameter {key!r}. {nearest(key, params)}")
        unset = [
            key
            for key, value in params.items()
            if key.rpartition("__")[2] == "random_state" and value is None
        ]
        return estimator.set_params(**dict.fromkeys(unset, seed)) if unset else estimator

    def grid(self) -> dict[str, list[Any]]:
        """The values to try for each parameter."""
        return self._resolve(self.entry["grid"])

    def _resolve(self, value: Any) -> Any:
        if _is_estimator(value):
            return self._construct(value)
        if isinstance(value, dict):
            return {key: self._resolve(item) for key, item in value.items()}
        return [self._resolve(item) for item in value] if isinstance(value, list) else value

    def _construct(self, part: dict[str, Any]) -> Any:
        module_name, _, name = part["estimator"].rpartition(".")
        module = (
            _import_file(self.folder / part["file"]) if "file" in part else _import(module_name)
        )
        if not hasattr(module, name):
            classes = [other for other in dir(module) if other[0].isupper()]
            place = part.get("file", module_name)
            raise InputError(f"{place} has no estimator {name!r}. {nearest(name, classes)}")
        factory, params = getattr(module, name), part.get("params", {})
        accepted = inspect.signature(factory).parameters
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in accepted.values()):
            for key in params.keys() - accepted.keys():
                raise InputError(f"{name} has no parameter {key!r}. {nearest(key, accepted)}")
        return factory(**{key: self._resolve(value) for key, value in params.items()})


def _is_estimator(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("estimator"), str)


def _estimators_in(value: Any) -> Iterator[dict[str, Any]]:
    if _is_estimator(value):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _estimators_in(item)


def _import(name: str) -> ModuleType:
    if not name:
        raise InputError("`estimator` needs its module, as in sklearn.svm.SVC, or a `file`.")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module exists, and something that it imports does not
        raise InputError(f"there is no module {error.name!r}.") from None


def _import_file(path: Path) -> ModuleType:
    # A name of its own keeps a file called random.py from replacing its namesake.
    name = f"method_{path_name(str(path)).replace('-', '_')}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None or spec.loader is None:
            raise InputError(f"{path} is not a Python file.")
        sys.path.append(str(path.parent))
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def check_methods(methods: list[Method]) -> None:
    """Find misspelt modules, classes and parameters. Other errors are left to a method's folds."""
    for method in methods:
        try:
            method.build(seed=0)
        except InputError as error:
            raise InputError(f"methods.{method.id}: {error}") from None
        except (Exception, SystemExit):
            continue
