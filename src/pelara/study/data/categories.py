"""Reading cells as names, where one name may have been typed in several ways."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from pelara.arrays import Bools, Ints
from pelara.errors import InputError, listing
from pelara.rankings.labels import label_index
from pelara.study.data import limits
from pelara.study.data.notes import Notes
from pelara.study.data.table import Column, tidy

_NUMERAL = re.compile(r"[-+]?(0|[1-9]\d*)(\.\d*)?(e[-+]\d\d?)?", re.I | re.A)  # 1E5 may be a code


def spelling_key(name: str) -> str:
    """Equal for names that differ only in letter case, a final full stop or a number's form."""
    name = _shortest(_unquoted(name))
    return name.casefold().removesuffix(".") or name


@dataclass
class Names:
    """A column as indices into its distinct names, with -1 for an empty cell."""

    codes: Ints
    names: list[str]

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]

    def where(self, name: str) -> Bools:
        return self.codes == self.names.index(name)

    def renamed(self, new: list[str], order: list[str] | None = None) -> "Names":
        """Replace the names one for one. Equal ones merge, and "" empties a cell."""
        order = list(filter(None, dict.fromkeys(new))) if order is None else order
        index = {name: code for code, name in enumerate(order)}
        recode = np.array([index.get(name, -1) for name in new] + [-1], dtype=np.int32)
        return Names(recode[self.codes], order)

    def in_order(self) -> "Names":
        """Sort numbers by value, and text so that L2 precedes L10."""
        if all(map(_NUMERAL.fullmatch, self.names)):
            return self.renamed(self.names, sorted(self.names, key=Decimal))
        if len(self.names) > limits.MAX_LABELS:  # too many for anyone to read
            return self.renamed(self.names, sorted(self.names))
        return self.renamed(self.names, label_index(None, self.names).tolist())

    def spelled_as(self, known: list[str], key: Callable[[str], str] = spelling_key) -> list[str]:
        """Each name as the one known name that it is a spelling of, or else as it is."""
        families = _families(known, key)
        alike = (families.get(key(name), []) for name in self.names)
        return [f[0] if len(f) == 1 else name for name, f in zip(self.names, alike, strict=True)]

    def as_categorical(self) -> pd.Categorical:
        return pd.Categorical.from_codes(self.codes, self.names)

    def as_levels(self) -> pa.ChunkedArray:
        indices, levels = pa.array(self.codes, mask=self.codes < 0), pa.array(self.names, "string")
        return pa.chunked_array([pa.DictionaryArray.from_arrays(indices, levels)])


def declared(column: Column) -> Column:
    """Declare each text of a column a level of its own."""
    if column.is_declared:
        return column
    return replace(column, cells=_as_written(column).in_order().as_levels(), stored=None)


def read_names(column: Column) -> Names:
    """Read declared levels as they are, and other cells tidied, numbers in their shortest form."""
    if column.is_declared:
        cells = column.cells.unify_dictionaries().combine_chunks()
        names = Names(
            cells.indices.cast("int32").fill_null(-1).to_numpy(), cells.dictionary.tolist()
        )
        return names.renamed(
            [n if used else "" for n, used in zip(names.names, names.counts, strict=True)]
        )
    names = _as_written(column)
    plain = [_shortest(text) for text in names.names]
    # 1.1 and 1.10 are two section numbers, but 1 and 1.0 are one number.
    fractions = [name for name in plain if "." in name]
    return names.renamed(plain) if len(set(fractions)) == len(fractions) else names


def _as_written(column: Column) -> Names:
    codes, text = column.distinct()
    return Names(codes, []).renamed([_unquoted(cell or "") for cell in text.to_pylist()])


def identifiers(column: Column, any_case: bool = False) -> Ints:
    """Number the groups or cases in their order. With `any_case`, Ann and ann are one."""
    if not column.is_declared and not column.is_empty.any():
        with suppress(pa.ArrowInvalid):  # a million whole numbers need not pass through Python
            return pd.factorize(column.cells.cast(pa.int64()).to_numpy(), sort=True)[0]
    names = read_names(column)
    if any_case and not column.is_declared:
        names = names.renamed(list(map(spelling_key, names.names)))
    column.refuse(names.codes < 0)
    return names.in_order().codes


def interleaved(columns: list[Column]) -> Column:
    """Columns that draw on the same names as one, row by row."""
    cells = pa.chunked_array([chunk for c in columns for chunk in c.text.chunks], pa.string())
    order = np.arange(len(cells)).reshape(len(columns), -1).T.ravel()
    name, rows = f"{columns[0].name} to {columns[-1].name}", columns[0].rows.repeat(len(columns))
    joined = Column(name, cells.take(order), rows)
    return declared(joined) if any(column.is_declared for column in columns) else joined


def _shortest(text: str) -> str:
    """A leading zero marks a code, and stays."""
    if text.isdecimal() or not _NUMERAL.fullmatch(text):
        return text
    digits = f"{Decimal(text):f}"
    return digits.rstrip("0").removesuffix(".") if "." in digits else digits


def _families(names: list[str], key: Callable[[str], str] = spelling_key) -> dict[str, list[str]]:
    families = defaultdict(list)
    for name in names:
        families[key(name)].append(name)
    return families


def merge_spellings(names: Names, column: Column, notes: Notes, *, strict: bool) -> Names:
    """Give all spellings of a word its most frequent one, and sort the names.

    In codes, such as genotypes and formulas, letter case may be the meaning. A column with such
    a pair keeps all its spellings apart, or is refused if it is read `strict`ly.
    """
    if column.is_declared:
        return names
    counts = dict(zip(names.names, names.counts.tolist(), strict=True))
    chosen: dict[str, str] = {}
    for spellings in _families([n for n in names.names if not _NUMERAL.fullmatch(n)]).values():
        spellings.sort(key=lambda name: (-counts[name], name))
        chosen |= dict.fromkeys(spellings[1:], spellings[0])
    for rare, usual in chosen.items():
        if rare.rstrip(".") != usual.rstrip(".") and not (_is_word(rare) and _is_word(usual)):
            if strict:
                raise InputError(
                    f"{column.quote(names.where(rare))} and {usual!r} differ only in letter case. "
                    "Use one spelling. To keep both, list all names under `labels`, or the column "
                    "under `categorical`."
                )
            notes.read_as(f"{rare!r} and {usual!r} are kept apart, as codes", column.name)
            return names.in_order()
    if chosen:
        notes.read_as(respelling(chosen), column.name)
    return names.renamed([chosen.get(name, name) for name in names.names]).in_order()


def respelling(new: dict[str, str]) -> str:
    return f"{listing(new, 5)} read as {listing(new.values(), 5)}"


def _is_word(name: str) -> bool:
    """Whether people would capitalise it as they please: no digit or capital inside a word."""
    is_long = sum(map(str.isalpha, name)) > 2 or spelling_key(name) in ("no", "ok", "ja")
    parts = re.findall(r"[^\W_]+", name)
    usual = (
        p.isdigit() or (p.isalpha() and (p.isupper() or p[1:] == p[1:].lower())) for p in parts
    )
    return is_long and all(usual)


def _unquoted(text: str) -> str:
    """The parser leaves single quotation marks, and double ones that follow a space."""
    text = tidy(text)
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] in "\"'" else text
