"""The file that holds one fold's predictions."""

import json
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from pelara.errors import InputError
from pelara.study.storage import FORMAT_VERSION
from pelara.study.storage.atomic import atomic_path


def save_predictions(path: Path, arrays: dict[str, Any], facts: dict[str, Any]) -> None:
    """Write an npz file: `rows`, what was predicted for them, and `facts` as JSON."""
    header = json.dumps({"format": FORMAT_VERSION, **facts}).encode()
    with atomic_path(path) as partial:
        np.savez(partial, facts=header, **arrays)


def load_predictions(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    advice = f"Delete the folder {path.parent}, and the next run will fit its folds again."
    try:
        with path.open("rb") as file, np.load(file) as stored:
            arrays = dict(stored)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} cannot be read ({error}). {advice}") from None
    facts = json.loads(arrays.pop("facts").item())
    if (version := facts.pop("format")) != FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, not {FORMAT_VERSION}. {advice}")
    return arrays, facts
