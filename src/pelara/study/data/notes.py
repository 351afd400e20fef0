"""Telling the user what became of a file: the account of its reading, or why it is refused."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pelara.errors import InputError, listing

_MOST_CAUSES = _MOST_COLUMNS = 30  # in one message


class Notes(list[tuple[str, str, bool, str | None]]):
    """What was done, and to which column. It is `expected` if it is routine or was asked for."""

    def read_as(self, text: str, column: str | None = None, *, expected: bool = False) -> None:
        self.append(("read_as", text, expected, column))

    def left_out(self, text: str, column: str | None = None, *, expected: bool = False) -> None:
        self.append(("left_out", text, expected, column))

    def summary(self) -> dict[str, list[str]]:
        """All sentences under their two headings, and the unexpected ones again as `changes`."""
        alike: dict[tuple[str, str, bool], list[str]] = {}
        for heading, text, expected, column in self:
            alike.setdefault((heading, text, expected), []).extend([column] if column else [])
        lists: dict[str, list[str]] = {"read_as": [], "left_out": [], "changes": []}
        for (heading, text, expected), names in alike.items():
            text = f"{with_noun('Column', names, _MOST_COLUMNS)}: {text}." if names else f"{text}."
            lists[heading].append(text)
            if not expected:
                as_change = f"Left out {text[0].lower()}{text[1:]}"
                lists["changes"].append(as_change if heading == "left_out" else text)
        return lists


def call_all(steps: Iterable[Callable[[], Any]]) -> list[Any]:
    """Return each step's result, or refuse the input with the causes that all of them found."""
    results, causes = [], []
    for step in steps:
        try:
            results.append(step())
        except InputError as error:
            causes.append(str(error))
    if len(causes) > _MOST_CAUSES:
        causes[_MOST_CAUSES:] = [f"There are {len(causes) - _MOST_CAUSES:,} more such faults."]
    if causes:
        raise InputError("\n".join(causes))
    return results


def with_noun(noun: str, values: Sequence[object], most: int = 5) -> str:
    return f"{noun}{'s' * (len(values) > 1)} {listing(values, most)}"
