"""Fetching and reading a data set. The libraries load late, so that planning does without them."""

from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.study.config.loading import Config
from pelara.study.data.entries import Entry


def download_file(config: Config, dataset: str, destination: str | Path) -> None:
    from pelara.study.data.download import download

    entry = config.datasets[dataset]
    sha256, name = entry.get("sha256"), entry.get("mirror_name")
    download(entry["url"], destination, sha256, config.mirror, name)


def store_dataset(entry: Entry, downloads: list[Path], destination: Path) -> dict[str, Any]:
    """Return the summary of what was read."""
    from pelara.study.data import sources

    try:
        dataset = sources.read_dataset(entry, next(iter(downloads), None))
    except InputError as error:
        copies = [f"Its download is {file}. Delete that to fetch it again." for file in downloads]
        raise InputError("\n".join([str(error), *copies])) from None
    dataset.save(destination)
    return dataset.summary
