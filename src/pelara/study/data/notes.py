"""Telling the user what became of a file: the account of its reading, or why it is refused."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pelara.errors import InputError

_MOST_CAUSES = _MOST_COLUMNS = 30  # in one message


class Notes:
    """Sentences for the summary. Columns of which the same is said share one."""

    def __init__(self) -> None:
        self._columns: dict[tuple[str, str, bool], list[str]] = {}

    def read_as(self, text: str, column: str | None = None, *, expected: bool = False) -> None:
        """Say how something was read. It is `expected` if it is routine or was asked for."""
        self._add(("read_as", text, expected), column)

    def left_out(self, text: str, column: str | None = None, *, expected: bool = False) -> None:
        for note, names in list(self._columns.items()):
            if names and names[-1] == column:  # how it was read no longer matters
                names.pop()
                if not names:
                    del self._columns[note]
        self._add(("left_out", text, expected), column)

    def _add(self, note: tuple[str, str, bool], column: str | None) -> None:
        self._columns.setdefault(note, []).extend([] if column is None else [column])

    def summary(self) -> dict[str, list[str]]:
        """All sentences under their two headings, and the unexpected ones again as `changes`."""
        lists: dict[str, list[str]] = {"read_as": [], "left_out": [], "changes": []}
        for (heading, text, expected), names in self._columns.items():
            if names:
                text = f"Column{'s' * (len(names) > 1)} {listing(names, _MOST_COLUMNS)}: {text}"
            lists[heading].append(f"{text}.")
            if heading == "left_out":
                text = f"Left out {text[0].lower()}{text[1:]}"
            if not expected:
                lists["changes"].append(f"{text}.")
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


def listing(values: Sequence[object], limit: int = 12) -> str:
    shown = ", ".join(repr(value)[:60] for value in values[:limit])
    return shown + (f" and {len(values) - limit:,} more" if len(values) > limit else "")
