"""What a report is made of. All text here is plain: each output format does its own escaping."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pelara.report.wording import Format, as_text


class Verdict(StrEnum):
    HOLDS = "holds"
    PARTLY = "partly holds"
    FAILS = "does not hold"
    UNTESTED = "not tested"

    @classmethod
    def of(cls, checks: pd.Series) -> "Verdict":
        """The verdict on a claim that consists of these checks."""
        return cls.HOLDS if checks.all() else cls.PARTLY if checks.any() else cls.FAILS


class Finding(NamedTuple):
    """A computed statement for the top of the page. With a verdict, `lead` is someone's claim."""

    lead: str
    evidence: str
    verdict: Verdict | None = None


class Cell(NamedTuple):
    text: str
    best: bool
    kind: str


@dataclass(frozen=True)
class ReportTable:
    """`values` goes into the CSV file. People read its `text`, whose index heads the rows."""

    name: str  # The file's stem. Never made from a user's text.
    caption: str
    values: pd.DataFrame
    # One format for the values, or one for each column that is not plain text, or the text itself.
    shown: Format | Mapping[str, Format] | pd.DataFrame = str
    best: pd.DataFrame | None = None  # Cells to set in bold.
    prose: Sequence[str] = ()  # Columns of words, which align left and wrap.
    quoted: Sequence[str] = ()  # Columns for reference, such as other people's results.
    footer: int = 0  # So many last rows of `text` sum up the others, and stand below a rule.
    folded: str = ""  # If given, the page shows this title until the reader opens the table.

    @cached_property
    def text(self) -> pd.DataFrame:
        shown = self.shown
        return shown if isinstance(shown, pd.DataFrame) else as_text(self.values, shown)

    @cached_property
    def header(self) -> list[Cell]:
        """A column's kind is "key", "prose", "quoted" or "number"."""
        kinds = dict.fromkeys(self.prose, "prose") | dict.fromkeys(self.quoted, "quoted")
        keys = [Cell(str(name), False, "key") for name in self.text.index.names]
        return keys + [Cell(str(name), False, kinds.get(name, "number")) for name in self.text]

    @cached_property
    def rows(self) -> list[list[Cell]]:
        texts = np.c_[self.text.index.to_frame().to_numpy(object), self.text.to_numpy(object)]
        bold, kinds = np.zeros(texts.shape, bool), [cell.kind for cell in self.header]
        if self.best is not None:
            best = self.best.reindex(columns=self.text.columns, fill_value=False)
            bold[: len(best), self.text.index.nlevels :] = best
        return [list(map(Cell, map(str, t), b, kinds)) for t, b in zip(texts, bold, strict=True)]

    @property
    def letters(self) -> int:
        """The length of the longest row, gaps included. Prose wraps, so such a table has none."""
        lengths = (sum(len(cell.text) + 3 for cell in row) for row in self.rows)
        return 0 if self.prose else max(lengths, default=0)


class Chart(NamedTuple):
    name: str  # The file's stem. Never made from a user's text.
    caption: str
    draw: Callable[[], Figure]
    for_column: bool = False  # Whether it is drawn once more, at the width of a column.


Block = str | ReportTable | Chart | Finding
Blocks = Iterator[Block]


class Section:
    """Its findings go to the top of the page, and its other blocks under its title."""

    def __init__(self, title: str, blocks: Iterable[Block]) -> None:
        self.title, blocks = title, list(blocks)
        self.findings = [block for block in blocks if isinstance(block, Finding)]
        self.contents = [block for block in blocks if not isinstance(block, Finding)]
