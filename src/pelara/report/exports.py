"""A table as CSV, Markdown and LaTeX. In each of them, names stay text whatever they contain."""

import re
import unicodedata
from functools import cache
from textwrap import wrap

from pelara.report.document import Cell, ReportTable
from pelara.report.wording import one_line
from pelara.study.names import inert

_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|&$~#]")
_LATEX_SPECIALS = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # At the start of a row, these two would be read as part of the \\ before them.
    "*": "{*}",
    "±": r"$\pm$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{EN DASH}": r"\textendash{}",
}
# What pdflatex can set with no font package: punctuation, and Latin letters with a common accent.
_PDFLATEX_LETTERS = re.compile(
    "[ -~ßæÆøØœŒłŁ…—\u2018\u2019“”]|[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]"
)
# Module paths and URLs may break after their punctuation, and hashes anywhere.
_BREAKS = re.compile(r"\S{3,}?[./_](?=[^\s\d]\S{2})|[0-9a-f]{16}(?=[0-9a-f]{8})")
# In digits of \small type: a two-column paper's column and page, and the gap between two cells.
_COLUMN, _PAGE, _GAP = 52, 104, 1.8
_SHORT_HEADING = 10  # So many letters stay on one line.
_WORDS = ("key", "prose")  # Kinds of column that align left.


def to_csv(table: ReportTable) -> str:
    """Unrounded values. Text that a spreadsheet would run as a formula gets an apostrophe."""
    frame = table.values.astype(object).reset_index(allow_duplicates=True)
    return frame.map(inert).rename(columns=inert).to_csv(index=False, lineterminator="\n")


def to_markdown(table: ReportTable) -> str:
    def show(cell: Cell) -> str:
        return f"**{_markdown(cell.text)}**" if cell.best else _markdown(cell.text)

    head, *body = (f"| {' | '.join(map(show, row))} |" for row in [table.header, *table.rows])
    rule = " | ".join(":--" if cell.kind in _WORDS else "--:" for cell in table.header)
    return "\n".join([head, f"| {rule} |", *body, "", _markdown(table.caption), ""])


def to_latex(table: ReportTable) -> tuple[str, str]:
    """A float to \\input, and its bare `tabular`, for a float with a caption of one's own.

    The float spans both columns if it needs to, and shrinks as a last resort.
    """
    width = _total(_widths(table, stacked=False))
    kind, tabular = "table*" if width > _COLUMN else "table", _tabular(table, width > _PAGE)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        rf"\begin{{{kind}}}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_latex(table.caption)}}}",
        rf"\label{{tab:{table.name}}}\smallskip",
        r"\resizebox*{!}{\ifdim\totalheight>.8\textheight.8\textheight\else\totalheight\fi}{%",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        tabular + "}}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n", tabular + "\n"


def _tabular(table: ReportTable, stacked: bool) -> str:
    """If `stacked`, each deviation stands under its mean."""

    def show(cell: Cell, width: int) -> str:
        if cell.kind in _WORDS:
            return _latex(cell.text) if cell.kind == "key" else _latex_paragraph(cell.text, width)
        mean, sign, spread = cell.text.partition("±")
        mean = re.sub(r"(?<![\w}])-(?=\d)", "$-$", _latex(mean))
        mean = rf"\textbf{{{mean}}}" if cell.best else mean
        if sign and stacked:
            return _latex_lines([mean, rf"\scriptsize{_latex(sign + spread)}"], "t")
        return mean + _latex(sign + spread)

    def heading(cell: Cell, width: int) -> str:
        return _latex_lines(list(map(_latex, _heading_lines(cell, width))), "b")

    widths = _widths(table, stacked)
    rows = [" & ".join(map(show, row, widths)) + r" \\" for row in table.rows]
    if table.footer:
        rows.insert(-table.footer, r"\midrule")
    columns = "".join("l" if cell.kind in _WORDS else "r" for cell in table.header)
    head = " & ".join(map(heading, table.header, widths)) + r" \\"
    lines = [r"\toprule", head, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}"])


def _widths(table: ReportTable, stacked: bool) -> list[int]:
    """About how many letters wide each column is. Prose shares what the others leave of a page."""
    needed, wanted = [], []
    for head, *cells in zip(table.header, *table.rows, strict=True):
        pieces = lines = [cell.text for cell in cells]
        if head.kind == "prose":
            lines = "\n".join(lines).splitlines()
            pieces = [word for line in lines for word in " ".join(_pieces(line)).split()]
        elif stacked and head.kind != "key":
            pieces = lines = [text.partition("±")[0] for text in lines]
        needed.append(max(map(len, [*_heading_lines(head, 1), *pieces])))
        wanted.append(max([needed[-1], *map(len, lines)]) - needed[-1])
    share = min(1, max(0, _PAGE - _total(needed)) / max(1, sum(wanted)))
    return [least + int(share * more) for least, more in zip(needed, wanted, strict=True)]


def _total(widths: list[int]) -> float:
    return sum(widths) + _GAP * len(widths)


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", one_line(text))


def _heading_lines(head: Cell, width: int) -> list[str]:
    """A heading over numbers breaks between words, and after a hyphen or a variant's slash."""
    if head.kind in _WORDS:
        return [head.text]
    lines = wrap(head.text.replace("/", "/ "), max(width, _SHORT_HEADING), break_long_words=False)
    return [line.replace("/ ", "/") for line in lines] or [""]


def _latex_lines(lines: list[str], anchor: str) -> str:
    body = r"\\".join(lines)
    nested = rf"\begin{{tabular}}[{anchor}]{{@{{}}r@{{}}}}{body}\end{{tabular}}"
    return nested if len(lines) > 1 else body


def _pieces(text: str) -> list[str]:
    return _BREAKS.sub("\\g<0>\n", one_line(text)).split("\n")


def _latex_paragraph(text: str, width: int) -> str:
    lines = [r"\allowbreak{}".join(map(_latex, _pieces(line))) for line in text.splitlines()]
    body = r"\strut\par ".join(lines)
    return rf"\parbox[t]{{{width / 2 + 0.5:g}em}}{{\raggedright {body}\strut}}"


def _latex(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", one_line(text))))
    return re.sub("-(?=-)", "-{}", escaped)  # Two hyphens would merge into a dash.


@cache
def _latex_character(char: str) -> str:
    if char in _LATEX_SPECIALS:
        return _LATEX_SPECIALS[char]
    if _PDFLATEX_LETTERS.fullmatch(unicodedata.normalize("NFD", char) if char < "\u0180" else char):
        return char
    # XeLaTeX and LuaLaTeX take any character. pdflatex would stop, so it prints the code point.
    return rf"{{\ifdefined\Umathchar {char}\else[U+{ord(char):04X}]\fi}}"
