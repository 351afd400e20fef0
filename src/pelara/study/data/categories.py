"""Reading cells as names, where one name may have been typed in several ways."""

import re
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from pelara.arrays import Ints
from pelara.errors import InputError
from pelara.rankings.labels import label_index
from pelara.study.data import limits
from pelara.study.data.table import Column, listing, tidy

_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)(\.\d*)?(e[-+]\d\d?)?", re.I | re.A)  # 1E5 may be a code


@dataclass
class Names:
    """A column as indices into its distinct names, with -1 for an empty cell."""

    codes: Ints
    names: list[str]

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]

    def first(self, name: str) -> int:
        """The index of the first cell with this name."""
        return int(np.argmax(self.codes == self.names.index(name)))

    def renamed(self, new: list[str], order: list[str] | None = None) -> "Names":
        """Replace the names one for one. Equal ones merge, and "" empties a cell."""
        order = list(filter(None, dict.fromkeys(new))) if order is None else order
        index = {name: code for code, name in enumerate(order)}
        recode = np.array([index.get(name, -1) for name in new] + [-1], dtype=np.int32)
        return Names(recode[self.codes], order)

    def in_order(self) -> "Names":
        """Sort numbers by value, and text so that L2 precedes L10."""
        if all(map(_NUMBER.fullmatch, self.names)):
            return self.renamed(self.names, sorted(self.names, key=Decimal))
        if len(self.names) > limits.MAX_LABELS:  # too many for anyone to read
            return self.renamed(self.names, sorted(self.names))
        return self.renamed(self.names, label_index(None, self.names).tolist())


def read_names(cells: pa.ChunkedArray) -> Names:
    """Read each cell as its `canonical` text."""
    encoded = cells.combine_chunks().dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    written = ["" if pd.isna(cell) else str(cell) for cell in distinct]
    names = Names(encoded.indices.fill_null(-1).to_numpy(), written)
    tidied = [_unquoted(text) for text in written]
    plain = [_shortest(text) for text in tidied]
    # 1.1 and 1.10 are two section numbers, but 1 and 1.0 are one number.
    fractions = [name for name, text in set(zip(plain, tidied, strict=True)) if "." in name]
    return names.renamed(plain if len(set(fractions)) == len(fractions) else tidied)


def canonical(text: str) -> str:
    """Tidy text, and write a number in its shortest form. A leading zero marks a code: it stays."""
    return _shortest(_unquoted(text))


def _shortest(text: str) -> str:
    if not _NUMBER.fullmatch(text):
        return text
    digits = f"{Decimal(text):f}"
    return digits.rstrip("0").removesuffix(".") if "." in digits else digits


def spelling_key(name: str) -> str:
    """Equal for names that differ only in letter case or a final full stop."""
    return name.casefold().removesuffix(".") or name


def merge_spellings(names: Names, column: Column, notes: list[str], fix: str | None) -> Names:
    """Give all spellings of a word its most frequent one.

    In short or mixed-case codes, such as genotypes, letter case may be the meaning. Those are
    refused with the advice `fix`, or kept apart if there is none.
    """
    counts = dict(zip(names.names, names.counts.tolist(), strict=True))
    families = defaultdict(list)
    for name in names.names:
        families[spelling_key(name)].append(name)
    chosen: dict[str, str] = {}
    for key, spellings in families.items():
        if len(spellings) == 1:
            continue
        spellings.sort(key=lambda name: (-counts[name], name))
        if not _may_be_codes(key, spellings):
            chosen |= dict.fromkeys(spellings[1:], spellings[0])
        elif fix:
            raise InputError(
                f"{spellings[1]!r} in {column.place(names.first(spellings[1]))} and "
                f"{spellings[0]!r} differ only in letter case. Use one spelling, or {fix}."
            )
    if chosen:
        notes.append(
            f"In column {column.name!r}, {listing(list(chosen), 5)} "
            f"{'is' if len(chosen) == 1 else 'are'} read as {listing(list(chosen.values()), 5)}."
        )
    return names.renamed([chosen.get(name, name) for name in names.names])


def _may_be_codes(key: str, spellings: list[str]) -> bool:
    words = {name.removesuffix(".") for name in spellings}
    irregular = [w for w in words if w not in (w.lower(), w.upper(), w.title(), w.capitalize())]
    is_short = sum(map(str.isalpha, key)) <= 2 and key not in ("no", "ok", "ja")
    return len(words) > 1 and (is_short or len(irregular) > 1)


def _unquoted(text: str) -> str:
    """Quotation marks survive the parser if a space precedes them."""
    text = tidy(text)
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text
