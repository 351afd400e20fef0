"""From a config entry to a `Dataset`. A new file format needs a reader and a line in `_READERS`."""

import codecs
import hashlib
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from pelara.errors import InputError
from pelara.study.data.assemble import assemble
from pelara.study.data.dataset import Dataset
from pelara.study.data.download import public_url
from pelara.study.data.embedded import embedded_dataset
from pelara.study.data.entries import Entry, check_entry, names_under, task_of
from pelara.study.data.formats.arff import read_arff
from pelara.study.data.formats.delimited import read_delimited
from pelara.study.data.formats.libsvm import read_libsvm
from pelara.study.data.formats.parquet import read_parquet
from pelara.study.data.formats.recognise import binary_format, text_format
from pelara.study.data.formats.workbook import read_workbook
from pelara.study.data.summary import summarise
from pelara.study.data.synthetic import synthetic_dataset
from pelara.study.data.table import Table
from pelara.study.data.text import character_set, text_lines
from pelara.study.data.unpack import open_unpacked

_READERS = {
    "csv": read_delimited,
    "tsv": read_delimited,
    "xlsx": read_workbook,
    "parquet": read_parquet,
    "libsvm": read_libsvm,
    "arff": read_arff,
    "xarff": read_arff,
}


def read_dataset(spec: Entry, path: Path | None = None) -> Dataset:
    """Read the data set of a config entry. `path` is where its file is now, if it has one."""
    check_entry(spec)
    if "embedded" in spec:
        dataset = embedded_dataset(spec["embedded"])
        origin = _generated(dataset, "embedded", f"scikit-learn's {spec['embedded']}")
    elif "synthetic" in spec:
        dataset = synthetic_dataset(**spec["synthetic"])
        origin = _generated(dataset, "synthetic", f"{spec['synthetic']['model']} model")
    else:
        source = (
            public_url(names_under(spec, "url")[0]) if "url" in spec else Path(spec["path"]).name
        )
        try:
            dataset, origin = _read_file(Path(path or spec["path"]), spec)
        except InputError as error:
            raise InputError(f"{source}: {error}") from error
        origin["source"] = source
    return replace(
        dataset, summary=summarise(dataset) | origin | {"citation": spec.get("citation")}
    )


def _generated(dataset: Dataset, kind: str, source: str) -> dict[str, Any]:
    content = np.asarray(dataset.features).tobytes() + dataset.target.tobytes()
    sha256 = hashlib.sha256(content).hexdigest()
    return {"source": source, "format": kind, "sha256": sha256, "read_as": [], "left_out": []}


def _read_file(path: Path, entry: Entry) -> tuple[Dataset, dict[str, Any]]:
    with open_unpacked(path) as file:
        with path.open("rb") as stored:
            sha256 = hashlib.file_digest(stored, "sha256").hexdigest()
        if sha256 != entry.get("sha256", sha256).lower():
            raise InputError(f"The file's SHA-256 is {sha256}, not the stated {entry['sha256']}.")
        table, kind = _read_table(file, entry)
    dataset = assemble(table, entry)
    if dataset.task != task_of(entry):
        raise InputError("The file holds rankings. Say so with `format: xarff` or `ranking`.")
    notes = {"read_as": table.read_as, "left_out": table.left_out}
    return dataset, {"format": kind, "sha256": sha256, **notes}


def _read_table(file: IO[bytes], entry: Entry) -> tuple[Table, str]:
    if kind := binary_format(file):
        return _READERS[kind](file, entry), kind
    if entry.get("format") in ("xlsx", "parquet"):
        raise InputError(f"This is not a file of the stated `format`, {entry['format']}.")
    charset = entry.get("text_encoding") or character_set(file)
    try:
        with text_lines(file, charset) as lines:
            kind = entry.get("format") or text_format(lines)
        table = _READERS[kind](file, {**entry, "text_encoding": charset})
    except UnicodeError as error:
        raise InputError(
            f"Not all of the text is {charset} ({error}). Set `text_encoding`."
        ) from error
    if (name := codecs.lookup(charset).name) not in ("utf-8", "ascii"):
        table.read_as.append(f"The text is encoded as {name}.")
    return table, kind
