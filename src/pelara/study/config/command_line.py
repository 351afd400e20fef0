"""A method's `command`: a line for bash, with placeholders such as {train}."""

import os
import re
import shlex
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.study.config.code import Code
from pelara.study.names import nearest

_FILLED_IN = ("train", "test", "predictions", "seed", "threads")
# ${HOME} is the shell's, and {{print}} stands for {print}.
_PLACEHOLDER = re.compile(r"(?<![${])\{([A-Za-z_][\w.-]*)\}")
_ESCAPED = re.compile(r"\{(\{[A-Za-z_][\w.-]*\})\}")
_WORD = re.compile(r"""(?:[^\s'"|&;<>()`\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+""", re.DOTALL)
# A command reads such files. Any other that it names could be one that it writes.
_SOURCES = re.compile(r".*\.(r|jl|m|sh|js|pl|rb|lua|java|jar|stan|ipynb|ya?ml|toml|ini|cfg)", re.I)


def check_command(command: str, params: Mapping[str, Any]) -> None:
    for name in params.keys() & _FILLED_IN:
        raise InputError(f"{{{name}}} is filled in for each fold, so `params` cannot set it.")
    used = _PLACEHOLDER.findall(command)
    for name in used:
        if name not in _FILLED_IN and name not in params:
            hint = nearest(name, [*_FILLED_IN, *params])
            raise InputError(
                f"`command` has the unknown placeholder {{{name}}}. {hint} "
                "Double the braces to keep them as text."
            )
    for name in ("predictions", *params):
        if name not in used:
            raise InputError(f"`command` does not use {{{name}}}.")
    if re.search("['\"]", _WORD.sub("", command)):
        raise InputError("`command` has a quotation mark that is not closed.")


def programs_in(
    command: str, params: Mapping[str, Any], folder: Path
) -> tuple[list[Code], list[Path]]:
    """The Python code that a command names, and its other scripts, settings and own executables."""
    line = fill(command, {**params, **dict.fromkeys(_FILLED_IN, "")})
    words = ["", *(shlex.split(word)[0] for word in _WORD.findall(line))]
    code, files = [], []
    for before, word in pairwise(words):
        path = folder / os.path.expanduser(word.rpartition("=")[2])  # noqa: PTH111
        if before == "cd":
            folder = path
        elif before == "-m" and all(map(str.isidentifier, word.split("."))):
            code.append(Code(f"{word}.__main__"))
        elif not os.path.isfile(path):  # noqa: PTH113, which raises for a long word
            continue
        elif path.suffix == ".py":
            code.append(Code("__main__", path))
        elif _SOURCES.fullmatch(word) or (not word.startswith("/") and _is_executable(path)):
            files.append(path)
    return code, files


def _is_executable(file: Path) -> bool:
    """By its first bytes, since some file systems mark every file as one."""
    with file.open("rb") as opened:
        return opened.read(4).startswith((b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe"))


def fill(command: str, values: Mapping[str, Any]) -> str:
    """Put values in for the placeholders. A word that holds one becomes plain text to the shell.

    >>> print(fill('fit --on="{train}" > {out}', {"train": "$(a).csv", "out": "b c"}))
    fit --on='$(a).csv' > 'b c'
    >>> print(fill("X={test} awk '{{print}}' ${X}", {"test": "a b"}))
    X='a b' awk '{print}' ${X}
    """

    def quoted(word: re.Match[str]) -> str:
        if not _PLACEHOLDER.search(word[0]):
            return _ESCAPED.sub(r"\1", word[0])
        text = re.sub(
            f"{_ESCAPED.pattern}|{_PLACEHOLDER.pattern}",
            lambda found: found[1] or str(values[found[2]]),
            shlex.split(word[0])[0],
        )
        # The name in NAME=value stays bare, or the shell would not set a variable.
        name = match[0] if (match := re.match(r"[\w-]+=", word[0])) else ""
        return name + shlex.quote(text.removeprefix(name))

    return _WORD.sub(quoted, command)
