"""From a mapping with an `estimator` key to the estimator."""

import difflib
import inspect
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.study.config.code import Code
from pelara.study.names import nearest

_SEEDS = ("random_state", "random_seed", "seed")  # CatBoost refuses more than one
_MISSPELLING = 0.85  # as similar as num_leavs is to num_leaves, and more so than max_leaves


def is_estimator(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("estimator"), str)


def code_in(value: Any, folder: Path) -> Iterator[Code]:
    """The class of each estimator that an entry names, outermost first."""
    if is_estimator(value):
        yield Code(value["estimator"], folder / value["file"] if "file" in value else None)
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from code_in(item, folder)


def construct(entry: dict[str, Any], folder: Path, seed: int, chosen: Mapping[str, Any]) -> Any:
    """An unfitted estimator with the `chosen` settings. Every unset seed becomes `seed`."""

    def resolve(value: Any) -> Any:
        if is_estimator(value):
            return construct(value, folder, seed, {})
        if isinstance(value, dict):
            return {key: resolve(item) for key, item in value.items()}
        return [resolve(item) for item in value] if isinstance(value, list) else value

    factory = next(code_in(entry, folder)).load("estimator", folder)
    name, accepted = entry["estimator"].rpartition(".")[2], inspect.signature(factory).parameters
    takes_any = any(each.kind == each.VAR_KEYWORD for each in accepted.values())
    params = entry.get("params", {}) | {key: chosen[key] for key in chosen if key in accepted}
    for key in () if takes_any else params.keys() - accepted.keys():
        raise InputError(f"{name} has no parameter {key!r}. {nearest(key, accepted)}")
    with_defaults = {key: each.default for key, each in accepted.items()} | params
    if with_defaults.get("shuffle") is not False or not hasattr(factory, "split"):
        params |= _seeding(with_defaults, seed)  # A splitter that keeps the order refuses a seed.
    estimator = factory(**resolve(params))
    _refuse_near_misses(estimator, params)

    # One at a time and outermost first, since a new estimator brings new parameters.
    for key in sorted(chosen.keys() - accepted.keys()):
        known = parameters_of(estimator)
        owner, _, last = key.rpartition("__")
        part = known.get(owner, estimator)
        _refuse_near_misses(part, [last])
        if key not in known and last not in parameters_of(part) and not _takes_aliases(part):
            hint = nearest(key, {**accepted, **known})
            raise InputError(f"{name} has no parameter {key!r} to tune. {hint}")
        estimator.set_params(**{key: resolve(chosen[key])})
    for part in estimators_within(estimator):
        if unset := _seeding(parameters_of(part), seed):
            part.set_params(**unset)
    return estimator


def _takes_aliases(estimator: Any) -> bool:
    """These take their many aliases as further keywords, and ignore those that mean nothing."""
    return library_of(estimator) in ("lightgbm", "xgboost")


def _refuse_near_misses(estimator: Any, keys: Iterable[str]) -> None:
    if _takes_aliases(estimator):
        name, bases = type(estimator).__name__, type(estimator).__mro__
        known = {key for base in bases for key in inspect.signature(base).parameters}
        for key in set(keys) - known:
            for match in difflib.get_close_matches(key, known, 1, _MISSPELLING):
                raise InputError(f"{name} has no parameter {key!r}. Did you mean {match!r}?")


def _seeding(params: Mapping[str, Any], seed: int) -> dict[str, int]:
    """The parameter to set, unless there is none for a seed, or one has a value."""
    names = [name for name in _SEEDS if name in params]
    return {names[0]: seed} if names and all(params[name] is None for name in names) else {}


def estimators_within(estimator: Any) -> list[Any]:
    """An estimator and those among its parameters, as far as they can be set."""
    parts = (estimator, *parameters_of(estimator).values())
    objects = (part for part in parts if not isinstance(part, type))
    return [part for part in objects if hasattr(part, "get_params") and hasattr(part, "set_params")]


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
