"""The classes and functions that a config names, and importing them."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from pelara.errors import InputError
from pelara.study.names import nearest, path_name

_EXAMPLES = {"estimator": "sklearn.svm.SVC", "function": "sklearn.metrics.f1_score"}


class Code(NamedTuple):
    """A class or function: its name with its module, or its name in `file`."""

    name: str
    file: Path | None = None

    def load(self, key: str, folder: Path | None) -> Any:
        """Import what the config gives under `key`. The user's own modules are in `folder`."""
        # Cached bytecode would miss an edit made within a second, and litter the user's folder.
        sys.dont_write_bytecode = True
        # Beside the file first, as for a script: two methods may each have a utils.py.
        places = (str(place) for place in (self.file and self.file.parent, folder) if place)
        sys.path += [place for place in dict.fromkeys(places) if place not in sys.path]
        module_name, _, name = self.name.rpartition(".")
        if not module_name and not self.file:
            raise InputError(f"`{key}` needs its module, as in {_EXAMPLES[key]}, or a `file`.")
        module = _import_file(self.file) if self.file else _import(module_name)
        if not hasattr(module, name):
            public = [other for other in dir(module) if callable(vars(module).get(other))]
            place = self.file.name if self.file else module_name
            raise InputError(f"{place} has no {key} {name!r}. {nearest(name, public)}")
        return getattr(module, name)


def _import(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module exists, and something that it imports does not
        raise InputError(f"there is no module {error.name!r}.") from None


def _import_file(path: Path) -> ModuleType:
    # Under its own name, the processes that a method starts can import it too.
    found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if found and found.origin and Path(found.origin).resolve() == path.resolve():
        return importlib.import_module(path.stem)
    # Another name keeps a file called random.py from replacing its namesake.
    name = f"method_{path_name(str(path)).replace('-', '_').replace('.', '_')}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None or spec.loader is None:
            raise InputError(f"{path} is not a Python file.")
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]  # or the next import would find half a module
            raise
    return sys.modules[name]
