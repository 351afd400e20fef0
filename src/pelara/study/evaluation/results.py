"""Everything that a finished study hands to its report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd

from pelara.arrays import Floats, Ints
from pelara.study.data.dataset import Dataset


@dataclass(frozen=True)
class Predictions:
    """Test-set predictions of one method on one data set, pooled over folds and repeats."""

    target: Floats | Ints  # class codes (n,) or true positions (n, K)
    proba: Floats | None  # (n, K); None for a ranker that has no predict_proba
    positions: Floats | None = None  # (n, K), rankers only
    reliability: Floats | None = None  # (n,), methods with predict_reliability only
    rows: Ints | None = None  # (n,), the row of the data set, from 0
    repeat: Ints | None = None  # (n,)
    fold: Ints | None = None  # (n,), the fold in which the row was tested


class PredictionReader(Protocol):
    def __call__(self, dataset: str, method: str, missing: float = 0) -> Predictions | None:
        """Pool the successful folds at the largest training size; None if there are none."""


@dataclass(frozen=True)
class StudyResults:
    """The scores of a study, with what is needed to explain them.

    ``scores`` has one row per planned fold, failed ones included: ``dataset``, ``method``,
    ``repeat``, ``fold``, ``missing``, ``train_rows`` (0 for all), ``status`` (``ok``, ``error``,
    ``invalid``, ``timeout``, ``memory``, ``crash`` or ``killed``), ``message``, ``converged``,
    ``fit_seconds``, ``predict_seconds``, ``model_bytes``, ``n_train``, ``n_test`` and one column
    per metric, NaN where it does not apply. A method runs only on the data sets of its own task.
    Results of older releases lack ``fit_cpu_seconds``, ``predict_cpu_seconds`` and ``chosen``,
    the settings that a method's tuning picked, as JSON.
    """

    name: str
    study: dict[str, Any]  # the config entry, with defaults filled in
    methods: dict[str, dict[str, Any]]  # id -> config entry, in the config's order
    datasets: dict[str, dict[str, Any]]  # shown name -> what was read, in the config's order
    provenance: dict[str, Any]  # seed, versions {package: version}, hardware {what: text}
    scores: pd.DataFrame
    predictions: PredictionReader = field(repr=False)
    companion: "StudyResults | None" = None  # a side study, kept out of this one's ranks and tests
    dataset: Callable[[str], Dataset] | None = field(default=None, repr=False)  # by shown name
