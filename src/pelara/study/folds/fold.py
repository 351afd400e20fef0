"""What makes one fold differ from another."""

from typing import NamedTuple


class Fold(NamedTuple):
    """One training and test set, and how much of the training set a method may see."""

    dataset: str
    seed: int
    n_folds: int
    repeat: int
    fold: int
    missing: float = 0.0
    train_rows: int = 0


class Split(NamedTuple):
    """How a study divides one data set, and the column that decides it.

    kind: `random`, `group`, `fold_column`, `holdout`, `time` or `official`.
    """

    kind: str
    repeats: int
    folds: int
    column: str | None = None
