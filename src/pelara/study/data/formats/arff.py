"""WEKA's ARFF, dense or sparse; KEEL's variant; and WEKA-LR's xarff, with the type RANKING."""

import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from pelara.errors import InputError, listing
from pelara.study.data.categories import read_names
from pelara.study.data.entries import COLUMN_KEYS, TARGET_KEYS, Entry, is_new, names_under
from pelara.study.data.limits import check_shape
from pelara.study.data.table import Column, Table, name_key, tidy
from pelara.study.data.text import text_lines

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_UNCOMMENTED = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*")
_WEIGHT = re.compile(r"[\s,]+\{\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d\d?)?)\s*\}$")
_BETWEEN_COMMAS, _WORD = re.compile(rf"{_QUOTED}|[^,\s][^,]*"), re.compile(rf"{_QUOTED}|[^,\s]+")
_SPARSE_PAIR = re.compile(rf"\s*(\d+)\s+({_QUOTED}|[^,\s]+)\s*(?:,|$)")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*([a-z]*)\s*(.*)", re.I)
_KINDS = {"real": "numeric", "integer": "numeric", "": "nominal"}  # by the word after the name
_KINDS |= {kind: kind for kind in ("numeric", "nominal", "string", "date", "ranking")}
_GAPS = ("?", "<null>")
# Java's date patterns. A run of letters that is not listed counts as its first letter.
_DATE_CODES = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A", "y": "%Y", "M": "%m", "d": "%d"}
_DATE_CODES |= {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "E": "%a"}
_DATE_CODES |= {"D": "%j", "Z": "%z", "X": "%z", "z": "%Z"}
_BATCH_ROWS = 10_000  # held as Python strings at one time

Lines = Iterator[tuple[int, str]]


@dataclass
class _Attribute:
    name: str
    kind: str
    levels: list[str]
    date_form: str


def read_arff(data: bytes, entry: Entry) -> Table:
    weights: dict[int, float] = {}
    lines = _content(data, weights)
    attributes, keel = _read_header(lines)
    implied = {} if is_new(entry) else _implied_keys(attributes, keel, entry)
    first = list(islice(lines, 1))
    if first and first[0][1].startswith("{"):
        table = _read_sparse(chain(first, lines), attributes, {**entry, **implied})
    else:
        table = _read_dense(chain(first, lines), attributes)
    table.entry = implied
    for each in attributes:
        if (column := table.columns.get(each.name)) and each.name not in table.repeated_names:
            table.columns[each.name] = replace(column, cells=_as_declared(column, each, entry))
    if set(weights.values()) - {1} and not is_new(entry):
        table.per_row["weights"] = np.array([weights.get(row, 1.0) for row in table.rows.tolist()])
        table.leave_out(table.per_row["weights"] == 0, "a weight of 0")
        table.notes.read_as("The instance weights count in fits, tuning and scores")
    return table


def _content(data: bytes, weights: dict[int, float]) -> Lines:
    """The numbered lines, without comments and without the weights that may end them."""
    is_data = False
    for number, line in enumerate(text_lines(data), 1):
        line = ("".join(_UNCOMMENTED.findall(line)[:1]) if "%" in line else line).strip()
        line = line.removesuffix("\x1a")  # as DOS ended a file
        if is_data and line.endswith("}") and (weight := _WEIGHT.search(line)):
            line, weights[number] = line[: weight.start()], float(weight[1])
        is_data = is_data or line.lower().startswith("@data")
        if line:
            yield number, line


def _read_header(lines: Lines) -> tuple[list[_Attribute], dict[str, list[str]]]:
    """Return the attributes, and the names that KEEL lists as @inputs and @outputs."""
    attributes: list[_Attribute] = []
    keel: dict[str, list[str]] = {}
    for number, line in lines:
        word, *rest = line.split(maxsplit=1)
        if (word := word.lower().removesuffix("s")) == "@data" and attributes:
            return attributes, keel
        if word in ("@input", "@output"):
            keel[word] = [tidy(name or "") for name in _values("".join(rest))]
        elif attributes or word == "@attribute":  # before them, files have all kinds of notes
            match = _ATTRIBUTE.match(line)
            if not match or not (kind := _KINDS.get(match[2].lower())):
                raise InputError(
                    f"Row {number} is no numeric, nominal, string, date or ranking attribute: "
                    f"{line[:60]!r}"
                )
            listed = match[3].removeprefix("{").removesuffix("}")
            levels = [level for level in _values(listed, "," not in listed) if level is not None]
            attributes.append(
                _Attribute(tidy(_unquote(match[1])), kind, levels, _unquote(match[3]))
            )
    raise InputError("The ARFF file has no @data line.")


def _implied_keys(
    attributes: list[_Attribute], keel: dict[str, list[str]], entry: Entry
) -> dict[str, Any]:
    """The target is the RANKING attribute, KEEL's output, or else the last one, as in WEKA."""
    wanted = set(map(name_key, names_under(entry, "ranking")))
    rankings = [each for each in attributes if each.kind == "ranking"]
    rankings = [each for each in rankings if not wanted or {name_key(each.name)} == wanted]
    outputs = keel.get("@output") or [attributes[-1].name]
    implied: dict[str, Any] = {}
    if rankings and "target" not in entry:
        implied = {"ranking": rankings[-1].name, "labels": entry.get("labels", rankings[-1].levels)}
    elif not entry.keys() & set(TARGET_KEYS):
        if len(outputs) > 1:
            raise InputError(f"There are the outputs {listing(outputs)}. Name one as `target`.")
        implied = {"target": outputs[0]}
    if "@input" in keel:
        used = {*map(name_key, keel["@input"] + names_under({**entry, **implied}, *TARGET_KEYS))}
        others = [each.name for each in attributes if name_key(each.name) not in used]
        implied["drop"] = names_under(entry, "drop") + others
    return implied


def _unquote(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", lambda m: " " if m[1] in "nrt" else m[1], token[1:-1])
    return token


def _values(line: str, at_spaces: bool = False) -> list[str | None]:
    """WEKA also splits at spaces and tabs, but many files have unquoted spaces in their values."""
    if at_spaces or "'" in line or '"' in line:
        tokens = map(str.strip, (_WORD if at_spaces else _BETWEEN_COMMAS).findall(line))
        return [None if token in _GAPS else _unquote(token) for token in tokens]
    return [None if token in _GAPS else token for token in map(str.strip, line.split(","))]


def _as_declared(column: Column, attribute: _Attribute, entry: Entry) -> pa.ChunkedArray:
    if attribute.kind == "numeric":
        with suppress(pa.ArrowInvalid):  # the rules for text then name the cell
            return column.cells.cast(pa.float64())
    if attribute.kind not in ("nominal", "date"):
        return column.cells
    markers = pa.array(["", *names_under(entry, "missing_values")])
    column = column.emptied(pc.is_in(column.cells, markers).to_numpy())
    if attribute.kind == "nominal":
        names = read_names(replace(column, cells=column.cells.dictionary_encode()))
        levels = list(dict.fromkeys(attribute.levels))
        names = names.renamed(names.spelled_as(levels), levels)
        cells, known = names.as_levels(), listing(levels)
    else:
        form = re.sub(r"'([^']*)'|([A-Za-z])\2*", _date_code, attribute.date_form) or "ISO8601"
        moments = pd.to_datetime(column.cells.to_pandas(), format=form, errors="coerce", utc=True)
        cells = pa.chunked_array([pa.array(moments.dt.tz_localize(None)).cast(pa.string())])
        known = f"dates as {attribute.date_form or 'in ISO 8601'}"
    column.refuse(cells.is_null().to_numpy() & ~column.is_empty, f"is not as declared: {known}.")
    return cells


def _date_code(match: re.Match[str]) -> str:
    if match[2] and match[2] not in _DATE_CODES:
        raise InputError(f"The date format {match.string!r} has the unknown letter {match[2]!r}.")
    return match[1] if match[1] is not None else _DATE_CODES.get(match[0], _DATE_CODES[match[2]])


def _read_dense(lines: Lines, attributes: list[_Attribute]) -> Table:
    check_shape(1, len(attributes))
    rows: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in attributes]
    while batch := list(islice(lines, _BATCH_ROWS)):
        rows += [number for number, _ in batch]
        records = [_record(number, line, len(attributes)) for number, line in batch]
        for column, cells in zip(chunks, zip(*records, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    return _table([each.name for each in attributes], chunks, rows)


def _table(names: list[str], chunks: list[list[Any]], numbers: list[int]) -> Table:
    rows, texts = np.array(numbers, dtype=int), (pa.chunked_array(c, pa.string()) for c in chunks)
    return Table.of([Column(*pair, rows) for pair in zip(names, texts, strict=True)], rows)


def _record(number: int, line: str, width: int) -> list[str | None]:
    if len(record := _values(line)) == width or len(record := _values(line, True)) == width:
        return record
    raise InputError(f"Row {number} has {len(record)} values for {width} attributes.")


def _read_sparse(lines: Lines, attributes: list[_Attribute], entry: Entry) -> Table:
    """Rows such as {1 X, 3 Y}. What they omit is 0, or the first level of a nominal attribute.

    Attributes that the entry names become columns. The others go into a sparse matrix, a nominal
    one with a 0/1 column for each level after its first.
    """
    wanted = set(map(name_key, names_under(entry, *COLUMN_KEYS)))
    dense: dict[int, list[str | None]] = {}
    names: list[str] = []
    slots: dict[int, int] = {}
    for index, each in enumerate(attributes):
        if name_key(each.name) in wanted or each.kind not in ("numeric", "nominal"):
            dense[index] = []
        else:
            slots[index] = len(names)
            is_nominal = each.kind == "nominal"
            names += [f"{each.name}={v}" for v in each.levels[1:]] if is_nominal else [each.name]
    if len(set(names)) < len(names):
        raise InputError("Two attributes have the same name.")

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
    table = _table([attributes[index].name for index in dense], [[c] for c in dense.values()], rows)
    table.matrix = csr_array((data, indices, ends), shape=(len(rows), len(names)))
    table.matrix_names = names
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
        if text is None:
            return [(offset, np.nan) for offset in range(len(each.levels) - 1)]
        level = each.levels.index(text)
    except ValueError:
        raise InputError(
            f"{text!r} in row {number} is no value of the {each.kind} attribute {each.name!r}."
        ) from None
    return [(level - 1, 1.0)] if level else []
