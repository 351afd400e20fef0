"""The look that all figures share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any
from unicodedata import east_asian_width

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from pelara.report.wording import one_line, short

INK, GREY, FAINT = "#1c2530", "#66717e", "#dde2e8"
GOOD, BAD = "#0b6fae", "#cf5a13"
SETTINGS = {
    "figure.figsize": (8, 3),  # One width for all, so that a page has all lettering at one size.
    "text.parse_math": False,  # A name with dollar signs is a name.
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 10,  # Not bold, since each PDF would have to embed a second font.
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # A fixed place spares matplotlib a search on every panel.
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.4,
    "savefig.dpi": 170,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}
_COLUMN_WIDTH = 3.25
COLUMN_SETTINGS = {"figure.figsize": (_COLUMN_WIDTH, 2), "font.size": 7, "axes.titlesize": 7.5}
"""For one column of a two-column paper, where the figure needs no scaling."""

# The first six are Okabe and Ito's, which stay apart for colour-blind readers. Markers differ
# too, for print, and their cycle has another length, so that 156 methods all look different.
_COLOURS = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
    "#3b3b3b", "#8c6d31", "#7b4fb5", "#9aa520", "#a3123a", "#9aa3ad",
)  # fmt: skip
_MARKERS = "os^DvPX<>*pdh"
_LETTER_WIDTH = 0.6  # In units of the font size.
_HANDLE_LETTERS = 6  # How many letters a legend's marker displaces.

Look = dict[str, Any]


def looks(names: Iterable[str], **common: Any) -> dict[str, Look]:
    """A colour and a marker for each name, along with line properties that all share."""
    return {
        name: {"color": colour, "marker": marker, **common}
        for name, colour, marker in zip(names, cycle(_COLOURS), cycle(_MARKERS))
    }


def width() -> float:
    """Of the figure that is being drawn, in inches."""
    return rcParams["figure.figsize"][0]


def in_column() -> bool:
    return width() == _COLUMN_WIDTH


def letters_across() -> int:
    return int(72 * width() / (_LETTER_WIDTH * rcParams["font.size"]))


def line_height() -> float:
    """Of a row with one label, in inches."""
    return rcParams["font.size"] / 40


def letters_in(names: Iterable[str]) -> int:
    """The width of the widest name, in Latin letters."""
    return max(sum(1 + (east_asian_width(char) in "WF") for char in name) for name in names)


def short_names(names: Iterable[object], letters: int = 26) -> list[str]:
    """Cut off the middle, start or end of long names: the first that keeps them apart, if any."""
    whole = [one_line(str(name)) for name in names]
    # Chinese, Japanese and Korean letters are twice as wide.
    rooms = [letters * len(name) // max(1, letters_in([name])) for name in whole]
    for head in letters // 2, 0, letters - 3:
        cut = [short(name, n, head * n // letters) for name, n in zip(whole, rooms, strict=True)]
        if len(set(cut)) == len(set(whole)):
            return cut
    return whole


def panel_titles(names: Iterable[str], columns: int) -> list[str]:
    return short_names(names, int(0.8 * letters_across() / columns))


def label_rows(axes: Axes, names: Sequence[str], letters: int = 26) -> None:
    """Name the rows from the top down."""
    axes.set_yticks(range(len(names)), short_names(names, letters))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def panels(
    n_panels: int, height: float, columns: int = 3, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with panels in rows of at most `columns`, each row `height` inches tall."""
    rows = math.ceil(n_panels / columns)
    figure = Figure(figsize=(width(), rows * height + 0.6), layout="constrained")
    grid = list(figure.subplots(rows, min(columns, n_panels), squeeze=False, **sharing).flat)
    for unused in grid[n_panels:]:
        unused.remove()
    return figure, grid[:n_panels]


def add_legend(figure: Figure, entries: Mapping[str, Look]) -> None:
    labels = short_names(entries)
    fitting = max(1, letters_across() // (letters_in(labels) + _HANDLE_LETTERS))
    columns = math.ceil(len(labels) / math.ceil(len(labels) / fitting))
    handles = [Line2D([], [], **look) for look in entries.values()]
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)
    further_rows = math.ceil(len(labels) / columns) - 1
    figure.set_figheight(figure.get_figheight() + 0.8 * line_height() * further_rows)


def use_log_scale(axes: Axes, direction: str, unit: str = "") -> None:
    """Label a logarithmic axis with plain numbers. Call it once the data are drawn."""
    axes.set(**{f"{direction}scale": "log"})
    axis = axes.xaxis if direction == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    if high > 4 * low:
        steps = (1, 2, 5) if high < 40 * low else (1, 3) if high < 400 * low else (1,)
        axis.set_major_locator(LogLocator(subs=steps))
    else:
        axis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}{unit}"))
