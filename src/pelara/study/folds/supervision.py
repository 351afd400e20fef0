"""What a method is shown of its training fold: fewer rows, fewer labels or weaker labels.

Test rows are never touched.
"""

from typing import Any

import numpy as np

from pelara.arrays import Bools, Floats, Ints
from pelara.errors import InputError
from pelara.rankings import dense_positions
from pelara.study.data.dataset import Dataset
from pelara.study.folds.fold import Fold
from pelara.study.folds.seeds import seed_from

SUPERVISIONS = ("class", "top-2", "top-3", "full", "deleted", "pair", "candidates")
_SHOWN_AS: dict[str | None, str] = {"class": "classification", "candidates": "candidates"}
DELETED_SHARE = 0.5
DISTRACTOR_SHARE = 0.3


def training_set(
    dataset: Dataset, rows: Ints, seed: int, fold: Fold, supervision: str | None
) -> Dataset:
    """All that a method, and its tuning, may know of the training fold `rows`.

    `seed` must name the fold but not the method, so that all methods see the same. A smaller
    subset lies within each larger one, with the same targets. The result's `task` is the kind of
    target that is shown.
    """
    seen = dataset.target[rows]
    task: Any = _SHOWN_AS.get(supervision, dataset.task)
    if dataset.task == "ranking":
        if fold.missing:
            seen = delete_labels(seen, fold.missing, _rng(seed, "deletion"))
        seen = weaken(seen, supervision or "full", _rng(seed, "supervision"))
    elif fold.missing or (supervision and _SHOWN_AS.get(supervision) != dataset.task):
        raise InputError("Deleting or weakening labels needs rankings, not classes or items.")
    if 0 < fold.train_rows < len(rows):
        units = np.arange(len(rows)) if dataset.cases is None else dataset.cases[rows]
        kept = _subset(units, fold.train_rows, _rng(seed, "subset"))
        rows, seen = rows[kept], seen[kept]
    # Costs and true probabilities would give away the labels that were taken out.
    is_whole = not fold.missing and supervision in (None, "full")
    known = ["groups", "time", "cases", "items", "weights"] + ["costs", "truth"] * is_whole
    more = {name: array[rows] for name in known if (array := getattr(dataset, name)) is not None}
    return Dataset(task, dataset.feature_rows(rows), seen, dataset.labels, **more)


def delete_labels(positions: Floats, share: float, rng: np.random.Generator) -> Floats:
    """Delete each label with probability `share`, and close the gaps that would betray it."""
    return dense_positions(np.where(rng.random(positions.shape) < share, np.nan, positions))


def weaken(positions: Floats, kind: str, rng: np.random.Generator) -> np.ndarray:
    """Derive one of `SUPERVISIONS` from rankings.

    "class" gives label indices (n,), "candidates" a mask (n, K), and the others positions (n, K).
    """
    match kind:
        case "full":
            return positions
        case "class":
            return _top_label(positions, rng)
        case "top-2" | "top-3":
            return _top_k(positions, int(kind[-1]))
        case "deleted":
            return delete_labels(positions, DELETED_SHARE, rng)
        case "pair":
            return _one_pair(positions, rng)
        case "candidates":
            return _candidates(positions, rng)
    raise InputError(f"Unknown supervision {kind!r}. Choose from {', '.join(SUPERVISIONS)}.")


def _rng(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng(seed_from(seed, purpose))


def _subset(units: Ints, n_rows: int, rng: np.random.Generator) -> Bools:
    """The rows of as many whole units as fit into `n_rows`, and of at least one."""
    _, units, sizes = np.unique(units, return_inverse=True, return_counts=True)
    order = rng.permutation(len(sizes))
    n_fitting = np.searchsorted(sizes[order].cumsum(), n_rows, side="right")
    return np.isin(units, order[: max(n_fitting, 1)])


def _top_label(positions: Floats, rng: np.random.Generator) -> Ints:
    """The best observed label; one at random where several tie for it."""
    is_best = positions == np.fmin.reduce(positions, axis=1, keepdims=True)
    return (is_best + rng.random(positions.shape)).argmax(axis=1)


def _top_k(positions: Floats, k: int) -> Floats:
    """Tie everything behind the k-th label, which stays ahead along with its own ties."""
    k = min(k, positions.shape[1])
    kth = np.sort(positions, axis=1)[:, k - 1 : k]
    return dense_positions(np.where(positions > kth, kth + 1, positions))


def _one_pair(positions: Floats, rng: np.random.Generator) -> Floats:
    """Two observed labels, drawn without regard to their positions."""
    lots = rng.random(positions.shape) + np.isnan(positions)
    second = np.partition(lots, 1, axis=1)[:, 1:2]
    return dense_positions(np.where(lots <= second, positions, np.nan))


def _candidates(positions: Floats, rng: np.random.Generator) -> Bools:
    """The top label among distractors, each drawn on its own, so the set hints at no member."""
    top = _top_label(positions, rng)
    mask = rng.random(positions.shape) < DISTRACTOR_SHARE
    mask[np.arange(len(top)), top] = True
    return mask
