"""A method's config entry: what it depends on, and the estimator that it stands for."""

import difflib
import importlib.util
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.study.config.code import Code
from pelara.study.names import nearest, path_name

KINDS = ("estimator", "command", "predictions")
# These keys have no effect on a prediction, or count by the content of the files that they name.
_COSMETIC = {"title", "citation", "task", "timeout", "resources", "max_folds"}
_COSMETIC |= {"file", "files", "predictions"}
_SEEDS = ("random_state", "random_seed", "seed")  # CatBoost refuses more than one
_MISSPELLING = 0.85  # as similar as num_leavs is to num_leaves, and more so than max_leaves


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

    def settings(self) -> dict[str, Any]:
        """All that decides the predictions, apart from code and the content of files."""
        settings = {key: value for key, value in self.entry.items() if key not in _COSMETIC}
        return settings | ({"tuned_by": self.tuned_by.settings()} if self.tuned_by else {})

    def code(self) -> list[Code]:
        """The estimator, those that are nested in its parameters, and the tuning metric."""
        metric = self.tuned_by.code() if self.tuned_by else []
        return [*map(self._code, _estimators_in(self.entry)), *metric]

    def files(self, dataset: str | None = None) -> list[Path]:
        """The files beside its code whose content decides its predictions on a data set."""
        files = [self.folder / Path(name).expanduser() for name in self.entry.get("files", [])]
        if dataset is not None and self.kind == "predictions":
            files.append(self.predictions(dataset))
        return files + self._conda_file()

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
        estimator = self._construct(self.entry, chosen or {})
        for part in estimators_within(estimator):
            params = parameters_of(part)
            if "random_state" in params and all(params.get(key) is None for key in _SEEDS):
                part.set_params(random_state=seed)
        return estimator

    def _conda_file(self) -> list[Path]:
        name = self.entry.get("conda", "")
        return [self.folder / Path(name).expanduser()] if name.endswith((".yaml", ".yml")) else []

    def _code(self, part: dict[str, Any]) -> Code:
        return Code(part["estimator"], self.folder / part["file"] if "file" in part else None)

    def _resolve(self, value: Any) -> Any:
        if _is_estimator(value):
            return self._construct(value, {})
        if isinstance(value, dict):
            return {key: self._resolve(item) for key, item in value.items()}
        return [self._resolve(item) for item in value] if isinstance(value, list) else value

    def _construct(self, part: dict[str, Any], chosen: Mapping[str, Any]) -> Any:
        factory = self._code(part).load("estimator", self.folder)
        name, accepted = part["estimator"].rpartition(".")[2], inspect.signature(factory).parameters
        takes_any = any(each.kind == each.VAR_KEYWORD for each in accepted.values())
        params = part.get("params", {}) | {key: chosen[key] for key in chosen if key in accepted}
        for key in () if takes_any else params.keys() - accepted.keys():
            raise InputError(f"{name} has no parameter {key!r}. {nearest(key, accepted)}")
        estimator = factory(**{key: self._resolve(value) for key, value in params.items()})

        # One at a time and outermost first, since a new estimator brings new parameters.
        for key in sorted(chosen.keys() - accepted.keys()):
            known = estimator.get_params() if hasattr(estimator, "get_params") else {}
            owner, _, last = key.rpartition("__")
            if key not in known and last not in parameters_of(known.get(owner, estimator)):
                # LightGBM takes its many aliases as further keywords, and ignores unknown ones.
                is_alias = takes_any and not difflib.get_close_matches(key, known, 1, _MISSPELLING)
                if not is_alias:
                    hint = nearest(key, {**accepted, **known})
                    raise InputError(f"{name} has no parameter {key!r} to tune. {hint}")
            estimator.set_params(**{key: self._resolve(chosen[key])})
        return estimator


def estimators_within(estimator: Any) -> list[Any]:
    """An estimator and those among its parameters, as far as they can be set."""
    nested = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    parts = (part for part in (estimator, *nested) if not isinstance(part, type))
    return [part for part in parts if hasattr(part, "get_params") and hasattr(part, "set_params")]


def parameters_of(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters. CatBoost's `get_params` lists only those that were set."""
    if not hasattr(estimator, "get_params"):
        return {}
    params = estimator.get_params()
    if library_of(estimator) != "catboost":
        return params
    return dict.fromkeys(inspect.signature(type(estimator)).parameters) | params


def library_of(estimator: Any) -> str | None:
    """The boosting library from which an estimator derives. Each has conventions of its own."""
    packages = (base.__module__.partition(".")[0] for base in type(estimator).__mro__)
    return next((name for name in packages if name in ("catboost", "lightgbm", "xgboost")), None)


def _is_estimator(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("estimator"), str)


def _estimators_in(value: Any) -> Iterator[dict[str, Any]]:
    if _is_estimator(value):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _estimators_in(item)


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
