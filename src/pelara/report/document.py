"""What a report is made of. All text here is plain: each output format does its own escaping."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pelara.report.wording import ABSENT


class Verdict(StrEnum):
    HOLDS = "holds"
    PARTLY = "partly holds"
    FAILS = "does not hold"
    UNTESTED = "not tested"

    @classmethod
    def of(cls, checks: Sequence[bool]) -> "Verdict":
        """The verdict on a claim that consists of these checks."""
        if not checks:
            return cls.UNTESTED
        return cls.HOLDS if all(checks) else cls.PARTLY if any(checks) else cls.FAILS


class Finding(NamedTuple):
    """A computed statement for the top of the page. With a verdict, `lead` is someone's claim."""

    lead: str
    evidence: str
    verdict: Verdict | None = None


class Cell(NamedTuple):
    text: str
    best: bool = False


@dataclass(frozen=True)
class ReportTable:
    """`text` is what people read, and its index heads the rows. `values` goes into the CSV file."""

    name: str  # The file's stem. Never made from a user's text.
    caption: str
    text: pd.DataFrame
    values: pd.DataFrame
    best: pd.DataFrame | None = None  # Cells to set in bold.
    prose: Sequence[str] = ()  # Columns of words, which align left and wrap.
    quoted: Sequence[str] = ()  # Columns for reference, such as other people's results.
    footer: int = 0  # So many last rows of `text` sum up the others, and stand below a rule.
    folded: str = ""  # If given, the page shows this title until the reader opens the table.

    @classmethod
    def of(
        cls,
        name: str,
        caption: str,
        values: pd.DataFrame,
        formats: Callable[[Any], str] | Mapping[str, Callable[[Any], str]] = str,
        **options: Any,
    ) -> "ReportTable":
        """Show `values` through one format, or one for each column that is not plain text."""
        text = values.astype(object)
        for column in values:
            show = formats if callable(formats) else formats.get(column, str)
            text[column] = [ABSENT if pd.isna(value) else show(value) for value in values[column]]
        return cls(name, caption, text, values, **options)

    @property
    def header(self) -> list[str]:
        return [str(name) for name in (*self.text.index.names, *self.text.columns)]

    @cached_property
    def kinds(self) -> list[str]:
        """For each column: "key", "prose", "quoted" or "number"."""
        special = dict.fromkeys(self.prose, "prose") | dict.fromkeys(self.quoted, "quoted")
        return ["key"] * self.text.index.nlevels + [special.get(c, "number") for c in self.text]

    @property
    def letters(self) -> int:
        """The length of the longest row, gaps included. Prose wraps, so such a table has none."""
        lengths = (sum(len(cell.text) + 3 for cell in row) for row in self.rows())
        return 0 if self.prose else max(lengths, default=0)

    def rows(self) -> Iterator[list[Cell]]:
        best = np.zeros(self.text.shape, dtype=bool)
        if self.best is not None:
            best[: len(self.best)] = self.best.reindex(columns=self.text.columns, fill_value=False)
        keys = self.text.index.to_frame().to_numpy()
        for key, texts, bold in zip(keys, self.text.to_numpy(), best, strict=True):
            yield [*(Cell(str(part)) for part in key), *map(Cell, texts, bold)]


@dataclass(frozen=True)
class Chart:
    name: str  # The file's stem. Never made from a user's text.
    caption: str
    figure: Figure
    redraw: Callable[[], Figure] | None = None  # Called once more, for the width of a column.

    @classmethod
    def in_two_widths(cls, name: str, caption: str, draw: Callable[[], Figure]) -> "Chart":
        return cls(name, caption, draw(), draw)


Content = str | ReportTable | Chart


@dataclass
class Section:
    title: str
    contents: list[Content] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
