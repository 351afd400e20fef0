"""The real data sets, standardised, and generated problems of awkward shapes."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.harness import Unavailable
from pelara.arrays import Features, Floats, Ints
from pelara.distributions import plackett_luce
from pelara.encoding.encoder import TableEncoder
from pelara.study.config.loading import load_config
from pelara.study.data.download import download
from pelara.study.data.sources import read_dataset

ROOT = Path(__file__).parents[1]
MILLION = 1_000_000


def mirror() -> str:
    if not (folder := os.environ.get("PELARA_MIRROR")):
        raise Unavailable("set PELARA_MIRROR to the folder of data files")
    return folder


def fetch(entry: dict[str, Any], path: Path) -> None:
    download(entry["url"], path, entry["sha256"], mirror(), entry["mirror_name"])


@cache
def real_set(name: str) -> tuple[Features, np.ndarray]:
    """Return the features and target of a built-in data set."""
    entry = load_config(ROOT, {}).datasets[name]
    with tempfile.TemporaryDirectory() as folder:
        fetch(entry, path := Path(folder, "data"))
        dataset = read_dataset(entry, path)
    return TableEncoder().fit_transform(dataset.features), dataset.target


def real_sets(study: str) -> Iterator[tuple[str, Features, np.ndarray]]:
    """Yield the title, features and target of each data set of a built-in study."""
    config = load_config(ROOT, {})
    for name in config.studies[study].datasets:
        yield config.datasets[name].get("title", name), *real_set(name)


def random_scores(n_rows: int, n_labels: int = 10, seed: int = 0) -> Floats:
    return np.random.default_rng(seed).normal(size=(n_rows, n_labels))


def ranked(n_rows: int, n_features: int, n_labels: int) -> tuple[Features, Floats]:
    """Plackett-Luce rankings whose log skills are the first features."""
    X, _ = dense(n_rows, n_features, n_labels)
    return X, plackett_luce.sample(X[:, :n_labels], random_state=0)


def table(n_rows: int, n_features: int) -> pd.DataFrame:
    """Measurements with four decimals, and five named classes in the column `target`."""
    X, y = dense(n_rows, n_features, 5)
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(target=np.array(list("abcde"))[y])


def dense(
    n_rows: int, n_features: int, n_classes: int, dtype: type = np.float64
) -> tuple[Features, Ints]:
    """Overlapping Gaussian classes with correlated and redundant features, standardised."""
    X, y = make_classification(
        n_rows,
        n_features,
        n_informative=min(n_features // 2, 50),
        n_redundant=n_features // 10,
        n_classes=n_classes,
        n_clusters_per_class=1,
        random_state=0,
    )
    return np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0), dtype), y


def badly_scaled() -> tuple[Features, Ints]:
    X, y = dense(20_000, 30, 5)
    return (X + 3) * np.logspace(-3, 3, X.shape[1]), y


def curves(n_rows: int = 360, n_points: int = 90, n_classes: int = 15) -> tuple[Features, Ints]:
    """Points along smooth curves, so that neighbouring features are nearly equal."""
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    orders = np.arange(1, 31)
    waves = np.cos(np.outer(orders, np.linspace(0, np.pi, n_points))) / orders[:, None] ** 1.5
    X = (rng.normal(size=(n_classes, 30))[y] + 1.5 * rng.normal(size=(n_rows, 30))) @ waves
    X += 0.01 * rng.normal(size=X.shape)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def text_like(
    n_rows: int = 100_000, n_words: int = 50_000, n_classes: int = 5
) -> tuple[Features, Ints]:
    """tf-idf of 60 words per row: Zipf's law, with a tenth of the words specific to the class."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    words = (n_words ** rng.random((n_rows, 60))).astype(np.int32) - 1
    vocabularies = np.array([rng.permutation(n_words) for _ in range(n_classes)], np.int32)
    words = np.where(rng.random(words.shape) < 0.1, vocabularies[y[:, None], words], words)
    rows = np.repeat(np.arange(n_rows, dtype=np.int32), 60)
    counts = csr_array((np.ones(words.size), (rows, words.ravel())), (n_rows, n_words))
    return csr_array(TfidfTransformer().fit_transform(counts)), y


SHAPES: dict[str, Callable[[], tuple[Features, Ints]]] = {
    "100 rows": partial(dense, 100, 10, 3),
    "badly scaled": badly_scaled,
    "float32": partial(dense, 100_000, 50, 5, np.float32),
    "200 classes": partial(dense, 20_000, 50, 200),
    "wide": partial(dense, 2_000, 5_000, 5),
    "sparse": text_like,
    "tall": partial(dense, 1_000_000, 50, 5),
}
# Two classes make the peers' problem a single vector, which leaves the least to gain.
MORE_SHAPES: dict[str, Callable[[], tuple[Features, Ints]]] = {
    "800 x 4,000, 2 classes": partial(dense, 800, 4_000, 2),
    "60,000 x 25, 2 classes": partial(dense, 60_000, 25, 2),
    "sparse 20,000 x 30,000, 2 classes": partial(text_like, 20_000, 30_000, 2),
    "3,000 x 400, 30 classes": partial(dense, 3_000, 400, 30),
    "5,000 x 500, 50 classes": partial(dense, 5_000, 500, 50),
    "360 x 90 along curves, 15 classes": curves,
}
