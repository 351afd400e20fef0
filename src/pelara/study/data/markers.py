"""Emptying the cells that the user declares to hold no value."""

import re

import numpy as np
import pandas as pd

from pelara.study.data.numbers import Notation, matches
from pelara.study.data.table import Column


def without_markers(column: Column, markers: list[str], notation: Notation) -> Column:
    if not markers:
        return column
    if not (column.is_text or column.is_declared):
        return column.emptied(is_marked(column.cells.to_numpy(), markers))
    marks = "".join(notation.marks) or ".,"
    pattern = "|".join(_pattern(marker, marks) for marker in markers)
    codes, text = column.distinct()
    any_case = "" if column.is_declared else "(?i)"
    return column.emptied(matches(text, rf"{any_case}^\s*({pattern})\s*$")[codes])


def is_marked(values: np.ndarray, markers: list[str]) -> np.ndarray:
    """Numbers are compared at their own precision: -99.9 is another number in 32 bits."""
    numbers = np.asarray(pd.to_numeric(markers, errors="coerce"), float)
    return np.isin(values, numbers.astype(values.dtype) if values.dtype.kind == "f" else numbers)


def _pattern(marker: str, marks: str) -> str:
    """A number is also met with the file's decimal mark and trailing zeros: 99.9 as 99,90."""
    if number := re.fullmatch(r"(-?\d+)(?:\.0)?", marker):
        return rf"{number[1]}(\.0|[{marks}]0*)?"
    if number := re.fullmatch(r"(-?\d+)\.(\d*[1-9])", marker):
        return f"{re.escape(marker)}|{number[1]}[{marks}]{number[2]}0*"
    return re.escape(marker)
