"""PrefLib's orders (soc, soi, toc and toi), as a long table with one case for each line."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from pelara.errors import InputError
from pelara.study.data.categories import Names
from pelara.study.data.entries import TARGET_KEYS, Entry
from pelara.study.data.limits import check_shape
from pelara.study.data.table import Column, Table, tidy
from pelara.study.data.text import text_lines

_PLACE = r"\d+|\{\d+(?:,\d+)*\}"
_ORDER = re.compile(rf"(\d{{1,15}}):((?:{_PLACE})(?:,(?:{_PLACE}))*)?")
_KEYS = {"case": "order", "item": "alternative", "target": "place", "count": "voters"}


def read_preflib(data: bytes, entry: Entry) -> Table:
    if given := entry.keys() & {*TARGET_KEYS, "count"}:
        raise InputError(f"A PrefLib file has no columns, so `{min(given)}` does not apply.")
    facts, orders = {}, []
    for number, line in enumerate(_in_present_layout([*map(tidy, text_lines(data))]), 1):
        if line.startswith("#"):
            key, _, value = line[1:].partition(":")
            facts[key.strip()] = value.strip()
        elif match := _ORDER.fullmatch("".join(line.split())):
            orders.append((number, int(match[1]), re.findall(_PLACE, match[2] or "")))
        elif line:
            raise InputError(f"Row {number} is no order such as 12: 2,{{1,3}}, but {line[:60]!r}.")
    if (kind := facts.get("DATA TYPE", "soc")) not in ("soc", "soi", "toc", "toi"):
        raise InputError(f"PrefLib's {kind} files hold no orders. Use soc, soi, toc or toi.")
    n_voters = sum(count for _, count, _ in orders)
    if facts.get("NUMBER VOTERS", str(n_voters)) != str(n_voters):
        raise InputError(
            f"The header counts {facts['NUMBER VOTERS']} voters, but the orders {n_voters}. "
            "The file may be cut off."
        )
    names = _alternatives(facts)
    if is_padded := entry.get("unranked") == "last":
        check_shape(len(orders) * len(names), len(_KEYS))
    codes = {number: code for code, number in enumerate(names)}
    cells = [
        (row, count, *place)
        for row, count, ties in orders
        for place in _places(row, ties, codes, is_padded)
    ]
    rows, counts, items, places = np.array(cells, dtype=np.int64).reshape(-1, 4).T.copy()
    levels = Names(items, list(names.values())).as_levels()
    columns = [pa.chunked_array([rows]), levels, *(pa.chunked_array([c]) for c in (places, counts))]
    by_name = {n: Column(n, cells, rows) for n, cells in zip(_KEYS.values(), columns, strict=True)}
    return Table(by_name, rows, _KEYS | {"encoding": "positions"})


def _in_present_layout(lines: list[str]) -> list[str]:
    """Older files count and name the alternatives, count the voters, and then list the orders."""
    if not (lines[0].isdecimal() and (end := int(lines[0]) + 1) < len(lines)):
        return lines
    names = [f"# ALTERNATIVE NAME {line.replace(',', ':', 1)}" for line in lines[1:end]]
    voters = f"# NUMBER VOTERS: {lines[end].split(',')[-2:][0]}"
    return ["", *names, voters, *(line.replace(",", ":", 1) for line in lines[end + 1 :])]


def _alternatives(facts: dict[str, str]) -> dict[str, str]:
    """Each number's name. Namesakes are told apart by their numbers."""
    names = {k.split()[-1]: name for k, name in facts.items() if k.startswith("ALTERNATIVE NAME")}
    counts = Counter(names.values())
    return {n: name if name and counts[name] == 1 else f"{name} ({n})" for n, name in names.items()}


def _places(row: int, ties: list[str], codes: dict[str, int], is_padded: bool) -> list[list[int]]:
    """The code and the place of each alternative in one order."""
    placed = [(n, place) for place, tie in enumerate(ties, 1) for n in re.findall(r"\d+", tie)]
    if unknown := [number for number, _ in placed if number not in codes]:
        raise InputError(f"Row {row} has the alternative {unknown[0]}, which the header lacks.")
    rest = codes.keys() - dict(placed) if is_padded else ()
    return [
        [codes[n], place] for n, place in (*placed, *((n, len(ties) + 1) for n in sorted(rest)))
    ]
