"""Checks of an estimator's parameters, with one wording."""

from collections.abc import Iterable

from pelara.errors import InputError


def require(estimator: object, name: str, is_valid: bool, expected: str) -> None:
    if not is_valid:
        raise InputError(f"{name} must be {expected}, not {getattr(estimator, name)!r}.")


def require_among(estimator: object, **choices: Iterable[str]) -> None:
    for name, own in choices.items():
        require(estimator, name, getattr(estimator, name) in list(own), f"one of {list(own)}")
