"""A table as CSV, Markdown and LaTeX. In each of them, names stay text whatever they contain."""

import re
import unicodedata
from textwrap import wrap

from pelara.report.document import Cell, Table

_FORMULA_STARTS = ("=", "+", "-", "@")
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
# What pdflatex can set with no font package: Latin letters, bare or with a common accent.
_PDFLATEX_LETTERS = re.compile(
    "[ -~ßæÆøØœŒłŁ]|[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]"
)
_LONG_WORD = re.compile(r"\S{16,}")
_PROSE_WIDTH = 0.75  # Share of the line that a table's wrapping columns divide among them.


def to_csv(table: Table) -> str:
    """Unrounded values. Text that a spreadsheet would run as a formula gets an apostrophe."""
    frame = table.values.astype(object).reset_index(allow_duplicates=True)
    return frame.map(_inert).rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def to_markdown(table: Table) -> str:
    def show(cell: Cell) -> str:
        return f"**{_markdown(cell.text)}**" if cell.best else _markdown(cell.text)

    rule = [":--" if kind in ("key", "prose") else "--:" for kind in table.kinds]
    rows = [map(_markdown, table.header), rule, *(map(show, row) for row in table.rows())]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", _markdown(table.caption), ""])


def to_latex(table: Table) -> str:
    """A float to \\input into a document. It shrinks where it would not fit the page."""

    def show(cell: Cell, kind: str) -> str:
        if kind == "prose":
            return _latex_paragraph(cell.text, _PROSE_WIDTH / len(table.prose))
        return rf"\textbf{{{_latex(cell.text)}}}" if cell.best else _latex(cell.text)

    columns = "".join("l" if kind in ("key", "prose") else "r" for kind in table.kinds)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_latex(table.caption)}}}",
        rf"\label{{tab:{table.name}}}\smallskip",
        r"\resizebox*{!}{\ifdim\totalheight>.8\textheight.8\textheight\else\totalheight\fi}{%",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        " & ".join(map(_latex_heading, table.header, table.kinds)) + r" \\",
        r"\midrule",
        *(" & ".join(map(show, row, table.kinds)) + r" \\" for row in table.rows()),
        r"\bottomrule",
        r"\end{tabular}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _inert(value: object) -> object:
    runs = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if runs else value


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", _one_line(text))


def _latex_heading(text: str, kind: str) -> str:
    """Over a column of numbers, a long heading takes two lines."""
    if kind in ("key", "prose") or len(text) < 12:
        return _latex(text)
    lines = r"\\".join(rf"\strut {_latex(line)}" for line in text.rsplit(" ", 1))
    return rf"\shortstack[r]{{{lines}}}"


def _latex_paragraph(text: str, width: float) -> str:
    # Hashes, URLs and module paths have no place to break, so they are given some.
    breakable = _LONG_WORD.sub(lambda word: "\n".join(wrap(word[0], 8)), _one_line(text))
    body = r"\allowbreak{}".join(map(_latex, breakable.split("\n")))
    return rf"\parbox[t]{{{width:.2f}\linewidth}}{{\raggedright {body}\strut}}"


def _latex(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", _one_line(text))))
    return re.sub("-(?=-)", "-{}", escaped)  # Two hyphens would merge into a dash.


def _latex_character(char: str) -> str:
    if char in _LATEX_SPECIALS:
        return _LATEX_SPECIALS[char]
    if char < "\u0180" and _PDFLATEX_LETTERS.fullmatch(unicodedata.normalize("NFD", char)):
        return char
    # XeLaTeX and LuaLaTeX take any character. pdflatex would stop, so it prints the code point.
    return rf"{{\ifdefined\Umathchar {char}\else[U+{ord(char):04X}]\fi}}"


def _one_line(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text).strip()
