"""From a method's entry and its variants to checked `Method`s."""

from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.study.config.command_line import check_command
from pelara.study.config.methods import KINDS, Method
from pelara.study.config.yaml_files import merge, require_file

_APPLIES_TO = {
    "file": ["estimator"],
    "grid": ["estimator"],
    "search": ["estimator"],
    "conda": ["command"],
    **{
        key: ["estimator", "command"]
        for key in ("params", "features", "supervision", "threads", "files")
    },
}
_TUNING = {"grid", "search"}


def with_variants(name: str, entry: dict[str, Any], folder: Path) -> dict[str, Method]:
    """The method and each of its variants, by id."""
    base = {key: value for key, value in entry.items() if key != "variants"}
    entries = {name: base} | {
        f"{name}/{variant}": _variant(base, variant, changes)
        for variant, changes in entry.get("variants", {}).items()
    }
    methods = {key: Method(key, value, folder) for key, value in entries.items()}
    for method in methods.values():
        _check(method)
    return methods


def _variant(base: dict[str, Any], name: str, changes: dict[str, Any]) -> dict[str, Any]:
    dropped = _TUNING - changes.keys() if _TUNING & changes.keys() else set()
    if kind := next((key for key in KINDS if key in changes), None):
        # Another estimator has other parameters.
        unsuited = {key for key, kinds in _APPLIES_TO.items() if kind not in kinds}
        dropped = {*KINDS, "params", *_TUNING, *unsuited}
    inherited = {key: value for key, value in base.items() if key not in dropped}
    # Tuning would overrule the value that the variant is there to fix.
    fixed = changes.get("params", {})
    for key in _TUNING & inherited.keys():
        space = {k: v for k, v in Method(name, base, Path()).space.items() if k not in fixed}
        tuning = inherited.pop(key)
        if space or key in changes:
            inherited[key] = space if key == "grid" else tuning | {"space": space}
    if "title" in base:
        inherited["title"] = f"{base['title']} ({name})"
    return merge(inherited, changes)


def _check(method: Method) -> None:
    entry = method.entry
    if not (kinds := [key for key in KINDS if key in entry]):
        raise InputError(
            "`estimator` is missing: name a class, such as sklearn.svm.SVC, "
            "or give a `command` or `predictions`."
        )
    if len(kinds) > 1:
        raise InputError(f"give `{kinds[0]}` or `{kinds[1]}`, not both.")
    for key, suited in _APPLIES_TO.items():
        if key in entry and method.kind not in suited:
            allowed = " or ".join(f"`{kind}`" for kind in suited)
            raise InputError(f"`{key}` goes with {allowed}, not with `{method.kind}`.")
    if entry.keys() >= _TUNING:
        raise InputError("give `grid` or `search`, not both. A search also takes lists of values.")
    if "search" in entry and not method.space:
        raise InputError("`search` needs a `space`: a list or a range for each parameter.")
    for key, values in method.space.items():
        if isinstance(values, dict):
            _check_range(key, values)
    if method.kind == "command":
        check_command(entry["command"], entry.get("params", {}))
    for file in (*method.files(), *(code.file for code in method.code() if code.file)):
        require_file(file)


def _check_range(key: str, limits: dict[str, Any]) -> None:
    if not limits.keys() >= {"low", "high"} or not limits["low"] < limits["high"]:
        raise InputError(f"the range of {key!r} needs a `low` and a greater `high`.")
    if limits.get("log") and (limits["low"] <= 0 or "step" in limits):
        raise InputError(f"with `log`, the range of {key!r} must lie above 0 and have no `step`.")
