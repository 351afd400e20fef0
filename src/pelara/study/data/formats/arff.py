"""WEKA's ARFF, dense or sparse, and WEKA-LR's xarff, which adds the attribute type RANKING."""

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from pelara.errors import InputError
from pelara.study.data.entries import COLUMN_KEYS, Entry, names_under
from pelara.study.data.layout import named_table
from pelara.study.data.table import Table, check_shape, name_key, tidy
from pelara.study.data.text import text_lines

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[^,%'\"\s][^,%]*")
_SPARSE_PAIR = re.compile(rf"\s*(\d+)\s+({_QUOTED}|[^,\s]+)\s*(?:,|$)")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\w*)\s*(?:\{{(.*)\}})?", re.I)
_KINDS = {"real": "numeric", "integer": "numeric", "": "nominal"}  # by the word after the name
_KINDS |= {kind: kind for kind in ("numeric", "nominal", "string", "date", "ranking")}
_BATCH_ROWS = 10_000  # held as Python strings at one time

Lines = Iterator[tuple[int, str]]


@dataclass
class _Attribute:
    name: str
    kind: str
    levels: list[str]


def read_arff(file: IO[bytes], entry: Entry) -> Table:
    with text_lines(file, entry["text_encoding"]) as text:
        stripped = enumerate(map(str.strip, text), 1)
        lines = ((number, line) for number, line in stripped if line and line[0] != "%")
        attributes = _read_header(lines)
        implied = _implied_keys(attributes, entry)
        first = list(islice(lines, 1))
        if first and first[0][1].startswith("{"):
            table = _read_sparse(chain(first, lines), attributes, {**implied, **entry})
        else:
            table = _read_dense(chain(first, lines), attributes)
    table.implied = implied
    table.nominal = {each.name for each in attributes if each.kind == "nominal"}
    return table


def _read_header(lines: Lines) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if line.lower().startswith("@relation"):
            continue
        match = _ATTRIBUTE.match(line)
        if not match or not (kind := _KINDS.get(match[2].lower())):
            raise InputError(
                f"Row {number} is no numeric, nominal, string, date or ranking attribute: "
                f"{line[:60]!r}"
            )
        levels = [level or "?" for level in _values(match[3] or "")]
        attributes.append(_Attribute(tidy(_unquote(match[1])), kind, levels))
    raise InputError("The ARFF file has no @data line.")


def _implied_keys(attributes: list[_Attribute], entry: Entry) -> dict[str, Any]:
    """The target is the RANKING attribute, or else the last one, as in WEKA."""
    wanted = set(map(name_key, names_under(entry, "ranking")))
    rankings = [each for each in attributes if each.kind == "ranking"]
    rankings = [each for each in rankings if not wanted or {name_key(each.name)} == wanted]
    if rankings and "target" not in entry:
        return {"ranking": rankings[-1].name, "labels": rankings[-1].levels}
    return {} if "ranking" in entry else {"target": attributes[-1].name}


def _unquote(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", lambda m: " " if m[1] in "nrt" else m[1], token[1:-1])
    return token


def _values(line: str) -> list[str | None]:
    tokens = _TOKEN.findall(line) if re.search("['\"%]", line) else line.split(",")
    stripped = [token.strip() for token in tokens if not token.startswith("%")]
    return [None if token == "?" else _unquote(token) for token in stripped]


def _read_dense(lines: Lines, attributes: list[_Attribute]) -> Table:
    check_shape(1, len(attributes))
    rows: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in attributes]
    while batch := list(islice(lines, _BATCH_ROWS)):
        records = [_values(line) for _, line in batch]
        for (number, _), record in zip(batch, records, strict=True):
            if len(record) != len(attributes):
                raise InputError(
                    f"Row {number} has {len(record)} values for {len(attributes)} attributes."
                )
            rows.append(number)
        for column, cells in zip(chunks, zip(*records, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return named_table([each.name for each in attributes], columns, np.array(rows, dtype=int))


def _read_sparse(lines: Lines, attributes: list[_Attribute], entry: Entry) -> Table:
    """Rows such as {1 X, 3 Y}. What they omit is 0, or the first level of a nominal attribute.

    Attributes that the entry names become columns. The others go into a sparse matrix, a nominal
    one with a 0/1 column for each level after its first.
    """
    named = set(map(name_key, names_under(entry, *COLUMN_KEYS)))
    dense: dict[int, list[str | None]] = {}
    names: list[str] = []
    slots: dict[int, int] = {}
    for index, each in enumerate(attributes):
        if name_key(each.name) in named or each.kind not in ("numeric", "nominal"):
            dense[index] = []
        else:
            slots[index] = len(names)
            is_nominal = each.kind == "nominal"
            names += [f"{each.name}={v}" for v in each.levels[1:]] if is_nominal else [each.name]

    rows, data, indices, ends = [], array("d"), array("q"), [0]
    for number, line in lines:
        pairs = _sparse_pairs(number, line, len(attributes))
        for index, cells in dense.items():
            each = attributes[index]
            cells.append(pairs.pop(index, each.levels[0] if each.kind == "nominal" else "0"))
        for index, text in sorted(pairs.items()):
            for offset, value in _sparse_cells(attributes[index], text, number):
                indices.append(slots[index] + offset)
                data.append(value)
        rows.append(number)
        ends.append(len(data))
    columns = [pa.chunked_array([cells], pa.string()) for cells in dense.values()]
    table = named_table([attributes[index].name for index in dense], columns, np.array(rows))
    table.add_sparse(csr_array((data, indices, ends), shape=(len(rows), len(names))), names)
    return table


def _sparse_pairs(number: int, line: str, n_attributes: int) -> dict[int, str | None]:
    inner = line[1:-1].strip()
    pairs = {int(i): None if v == "?" else _unquote(v) for i, v in _SPARSE_PAIR.findall(inner)}
    if line[0] + line[-1] != "{}" or _SPARSE_PAIR.sub("", inner):
        raise InputError(f"Row {number} is not a sparse row such as {{1 X, 3 Y}}: {line[:60]!r}")
    if max(pairs, default=0) >= n_attributes:
        raise InputError(f"Row {number} has index {max(pairs)}, beyond the last attribute.")
    return pairs


def _sparse_cells(each: _Attribute, text: str | None, number: int) -> Iterable[tuple[int, float]]:
    """The offsets and values that a cell fills among its attribute's columns."""
    try:
        if each.kind == "numeric":
            return [(0, np.nan if text is None else float(text))]
        level = 0 if text is None else each.levels.index(text)
    except ValueError:
        raise InputError(
            f"{text!r} in row {number} is no value of the {each.kind} attribute {each.name!r}."
        ) from None
    return [(level - 1, 1.0)] if level else []
