"""A method's config entry: what it depends on, and the estimator that it stands for."""

import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.study.config.building import code_in, construct
from pelara.study.config.code import Code
from pelara.study.config.command_line import programs_in
from pelara.study.names import path_name

KINDS = ("estimator", "command", "predictions")
# These keys have no effect on a prediction, or count by the content of the files that they name.
_COSMETIC = {"title", "citation", "task", "timeout", "resources", "max_folds"}
_COSMETIC |= {"file", "files", "predictions"}


@dataclass(frozen=True)
class Method:
    """A config entry, and the folder in which its files and modules are found."""

    id: str
    entry: dict[str, Any]
    folder: Path
    # The study's `Metric`, if the method tunes. Importing its class would make a new metric refit.
    tuned_by: Any = None

    @property
    def kind(self) -> str:
        return next(key for key in KINDS if key in self.entry)

    @property
    def space(self) -> dict[str, Any]:
        """For each parameter that is tuned, its values or their range."""
        return self.entry.get("grid") or self.entry.get("search", {}).get("space", {})

    @property
    def tunes(self) -> bool:
        return bool(self.space)

    @property
    def is_raw(self) -> bool:
        return self.entry.get("features") == "raw"

    @property
    def threads(self) -> int:
        return self.entry.get("threads", 1)

    @property
    def resources(self) -> dict[str, Any]:
        return self.entry.get("resources", {})

    @property
    def conda(self) -> str | None:
        """The path of an environment's file, or the name of an existing one."""
        return next(map(str, self._conda_file()), self.entry.get("conda"))

    @cached_property
    def home(self) -> Path:
        """The folder of its `file`, or else of its entry."""
        return (self.folder / Path(self.entry.get("file", "")).parent).resolve()

    def settings(self) -> dict[str, Any]:
        """All that decides the predictions, apart from code and the content of files."""
        settings = {key: value for key, value in self.entry.items() if key not in _COSMETIC}
        return settings | ({"tuned_by": self.tuned_by.settings()} if self.tuned_by else {})

    def code(self) -> list[Code]:
        """The estimator with those among its parameters and its metric, or a command's Python."""
        metric = self.tuned_by.code() if self.tuned_by else []
        return [*code_in(self.entry, self.folder), *metric, *self._programs[0]]

    def files(self, dataset: str | None = None) -> list[Path]:
        """The files beside its code whose content decides its predictions on a data set."""
        files = [self.folder / Path(name).expanduser() for name in self.entry.get("files", [])]
        if dataset is not None and self.kind == "predictions":
            files.append(self.predictions(dataset))
        return files + self._conda_file() + self._programs[1]

    def predictions(self, dataset: str) -> Path:
        """The table of imported predictions: in the given folder, or in an export's."""
        folder = self.folder / Path(self.entry["predictions"]).expanduser()
        if exported := sorted(path.name for path in folder.glob("predictions/*/")):
            name = exported[0] if len(exported) == 1 else path_name(self.id)
            if name not in exported:
                raise InputError(
                    f"{folder} holds the predictions of {', '.join(exported)}. "
                    f"Name one of them, as in {folder / 'predictions' / exported[0]}."
                )
            folder = folder / "predictions" / name
        return folder / f"{path_name(dataset)}.csv"

    def build(self, seed: int, chosen: Mapping[str, Any] | None = None) -> Any:
        """An unfitted estimator with the `chosen` settings. Every unset seed becomes `seed`."""
        return construct(self.entry, self.folder, seed, chosen or {})

    def _conda_file(self) -> list[Path]:
        name = self.entry.get("conda", "")
        return [self.folder / Path(name).expanduser()] if name.endswith((".yaml", ".yml")) else []

    @cached_property
    def _programs(self) -> tuple[list[Code], list[Path]]:
        return programs_in(self.entry.get("command", ""), self.entry.get("params", {}), self.folder)


def check_methods(methods: list[Method]) -> None:
    """Find misspelt modules, classes and parameters. Other errors are left to a method's folds."""
    for method in (method for method in methods if method.kind == "estimator"):
        first = {
            key: values["low"] if isinstance(values, dict) else values[0]
            for key, values in method.space.items()
        }
        try:
            if "search" in method.entry and not importlib.util.find_spec("optuna"):
                raise InputError("`search` needs Optuna: pip install 'pelara[search]'.")
            method.build(0, first)
        except InputError as error:
            raise InputError(f"methods.{method.id}: {error}") from None
        except (Exception, SystemExit):
            continue
