"""Scores of stored predictions, and of a baseline that ignores the features."""

import json
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pelara.arrays import Ints
from pelara.study.config.metrics import DEFAULT_METRICS, deciding_metric, metrics_of
from pelara.study.data.dataset import Dataset
from pelara.study.evaluation.measuring import applies, measure
from pelara.study.folds.fold import Fold
from pelara.study.folds.splits import assign_folds, train_and_test
from pelara.study.storage import failures
from pelara.study.storage.atomic import atomic_path
from pelara.study.storage.predictions import load_predictions
from pelara.study.target_kinds import TARGET_KINDS, Arrays

_ALWAYS_PRESENT = (
    *("fit_seconds", "predict_seconds", "fit_cpu_seconds", "predict_cpu_seconds"),
    *("model_bytes", "n_train", "n_test"),
)


def score_folds(
    data: Path,
    folds: list[tuple[str, Fold, Path]],
    destination: Path,
    study: Mapping[str, Any] | None = None,
) -> None:
    """Write one row for each (method, fold, predictions) of a data set, failed or not.

    `study` is the entry that names the metrics.
    """
    dataset = Dataset.load(data)
    scorer = _Scorer(dataset, study or {})
    rows = [
        {
            "method": method,
            "repeat": fold.repeat,
            "fold": fold.fold,
            "missing": fold.missing,
            "train_rows": fold.train_rows,
            **scorer.outcome(path),
            "predictions": str(path),
        }
        for method, fold, path in folds
    ]
    table = pd.DataFrame(rows)
    own = [name for name, m in scorer.metrics.items() if m.folder and dataset.task in m.tasks]
    for column in (*_ALWAYS_PRESENT, DEFAULT_METRICS[dataset.task], scorer.deciding.name, *own):
        table[column] = table.get(column, np.nan)
    baseline = scorer.baseline([fold for _, fold, _ in folds])
    table.attrs = dataset.summary | {"task": dataset.task, "labels": dataset.labels}
    table.attrs["baseline"] = baseline
    with atomic_path(destination) as partial:
        table.to_parquet(partial)


class _Scorer:
    def __init__(self, dataset: Dataset, study: Mapping[str, Any]) -> None:
        self.dataset = dataset
        self.metrics = metrics_of(study)
        self.deciding = deciding_metric(study, dataset.task)
        self._have_failed: set[str] = set()

    def outcome(self, path: Path) -> dict[str, Any]:
        if not path.exists() and (failure := failures.latest(path)):
            return {**failure, "converged": False, "environment": None}
        arrays, facts = load_predictions(path, self.dataset.digest)
        facts["environment"] = json.dumps(facts["environment"])
        scores, problems = self._scores(arrays["rows"], arrays)
        if (name := self.deciding.name) not in scores:
            problem = problems.get(name, "It needs probabilities, and the method gives none.")
            return {"status": "invalid", "message": f"The metric {name} fails. {problem}", **facts}
        return {"status": "ok", "message": "", **facts, **scores}

    def baseline(self, folds: list[Fold]) -> dict[str, float]:
        """Mean scores of what the whole of each training fold suggests without features."""
        dataset, scores = self.dataset, []
        name, n_folds, seed = folds[0].dataset, folds[0].n_folds, folds[0].seed
        for repeat in sorted({fold.repeat for fold in folds}):
            assigned = assign_folds(dataset, name, repeat, n_folds, seed)
            for number in sorted({fold.fold for fold in folds if fold.repeat == repeat}):
                train, test = train_and_test(dataset, assigned, number)
                arrays = TARGET_KINDS[dataset.task].baseline(dataset, train, test)
                scores.append(self._scores(test, arrays)[0])
        return pd.DataFrame(scores).mean().dropna().to_dict()

    def _scores(self, rows: Ints, arrays: Arrays) -> tuple[dict[str, float], dict[str, str]]:
        """The value of each metric that applies, or else the error of its function."""
        scores, problems = {}, {}
        for name, metric in self.metrics.items():
            try:
                if applies(metric, self.dataset, arrays):
                    scores[name] = measure(metric, self.dataset, rows, arrays)
            except (Exception, SystemExit) as error:
                problems[name] = f"{type(error).__name__}: {error}"
                if "sample_weight" in str(error):
                    problems[name] += " The data file weights its rows."
                elif metric.needs == "proba" and arrays["proba"].shape[1:] == (2,):
                    problems[name] += " For one column of probabilities, set `needs: positive`."
                if name not in self._have_failed:
                    self._have_failed.add(name)
                    print(f"The metric {name} fails.", traceback.format_exc(), sep="\n")
        return scores, problems
