"""The file that holds one fold's predictions."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from pelara.errors import InputError
from pelara.study.storage import FORMAT_VERSION
from pelara.study.storage.atomic import atomic_path
from pelara.study.storage.damage import reading


def save_predictions(path: Path, arrays: dict[str, Any], facts: dict[str, Any]) -> None:
    """Write an npz file: `rows`, what was predicted for them, and `facts` as JSON."""
    header = json.dumps({"format": FORMAT_VERSION, **facts}).encode()
    with atomic_path(path) as partial:
        np.savez(partial, facts=header, **arrays)


def load_predictions(path: Path, data: str = "") -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """`data`, if given, is the digest of the data set to which the predictions must belong.

    The facts come without that digest and the format.
    """
    with reading(path), path.open("rb") as file, np.load(file) as stored:
        arrays = dict(stored)
        facts = json.loads(arrays.pop("facts").item())
    if (version := facts.pop("format")) != FORMAT_VERSION:
        raise InputError(f"{path} has format {version}. Open it with the release that wrote it.")
    fitted_to = facts.pop("data", data)
    if data and fitted_to != data:
        raise InputError(
            f"{path} holds predictions for other data than is stored now. "
            f"Delete the folder {path.parent}, and the next run will fit its folds again."
        )
    return arrays, facts
