"""One small study that uses the keys of methods, metrics and splits, run as a user runs it."""

import json
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score

from pelara.study.aggregate import load_results

OWN = """
import os
import numpy as np
from sklearn.base import BaseEstimator

def hits(truth, proba, scale):
    return scale * np.mean(proba.argmax(axis=1) == truth)

class Spy(BaseEstimator):
    '''Its probability of class 1 says whether it trained on the past alone.'''

    def __init__(self, n_jobs=None):
        self.n_jobs = n_jobs

    def fit(self, X, y):
        assert list(X.dtypes.astype(str)) == ["float64", "float64", "category"]
        assert X.x.isna().any()
        assert (self.n_jobs, os.environ["OMP_NUM_THREADS"]) == (2, "2")
        self.classes_, self.oldest_ = np.arange(2), X.age.max()
        return self

    def predict_proba(self, X):
        return np.eye(2)[np.full(len(X), int(self.oldest_ < X.age.min()))]
"""
CONSTANT = """
import sys
share = float(open("share.txt").read())
print("yes,no", *[f"{share},{1 - share}"] * (len(open(sys.argv[1]).readlines()) - 1), sep="\\n")
"""
LOGISTIC = "sklearn.linear_model.LogisticRegression"
RANGE = {"C": {"low": 1e-4, "high": 10, "log": True}}
SEARCH = {"search": {"trials": 4, "space": RANGE}} if find_spec("optuna") else {"grid": {"C": [1]}}
CLASSIFIERS = {
    "spy": {"file": "own.py", "estimator": "Spy", "features": "raw", "threads": 2},
    "grid": {"estimator": LOGISTIC, "grid": {"class_weight": [None, "balanced"]}},
    "search": {"estimator": LOGISTIC, "title": "Searched & found", **SEARCH},
    "program": {
        "command": shlex.quote(sys.executable) + " constant.py {test} > {predictions}",
        "files": ["constant.py", "share.txt"],
        "resources": {"mem_mb": 100},
    },
}


class Folder:
    def __init__(self, path):
        self.path = path
        self.config = {
            "datasets": {
                "fixed": {
                    "path": "t.csv",
                    "target": "y",
                    "holdout": {"part": "test"},
                    "drop": ["day"],
                },
                "events": {"path": "t.csv", "target": "y", "time": "day", "drop": ["part"]},
                "solvers": {"path": "costs/*.csv", "ranking": ["a", "b"], "encoding": "costs"},
            },
            "metrics": {
                "own": {"file": "own.py", "function": "hits", "needs": "proba", "better": "higher"}
                | {"params": {"scale": 100}, "task": "classification"}
            },
            "methods": {k: v | {"task": "classification"} for k, v in CLASSIFIERS.items()},
            "studies": {
                "mine": {
                    "datasets": ["fixed", "events", "solvers"],
                    "methods": [*CLASSIFIERS, "lin-pl"],
                    "metric": ["auc", "regret"],
                    "control": "search",
                    "alpha": 0.1,
                    "rope": 0.025,
                    "on_failure": "rank-last",
                    "repeats": 1,
                    "folds": 2,
                }
            },
        }

    def pelara(self, *words):
        (self.path / "config.yaml").write_text(yaml.safe_dump(self.config))
        command = [Path(sys.executable).with_name("pelara"), *words]
        run = subprocess.run(command, cwd=self.path, capture_output=True, text=True, timeout=600)
        assert "Traceback" not in run.stdout + run.stderr, run.stdout + run.stderr
        return run.returncode, run.stdout + run.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path, rng = tmp_path_factory.mktemp("keys"), np.random.default_rng(0)
    x, age = rng.normal(size=240), rng.permutation(240)
    table = {
        "x": np.where(rng.random(240) < 0.1, np.nan, x),
        "age": age + rng.random(240),
        "job": rng.choice(["cook", "pilot"], 240),
        "day": pd.Timestamp("2020-12-01") + pd.to_timedelta(age, "D"),
        "part": np.where(np.arange(240) < 50, "test", "train"),
        "y": np.where(x + rng.normal(size=240) > 1.2, "yes", "no"),
    }
    pd.DataFrame(table).to_csv(path / "t.csv", index=False)
    (path / "costs").mkdir()
    for name in ("sat", "asp"):
        costs = {"x": x, "a": 10 + x, "b": 10 - x}
        pd.DataFrame(costs).to_csv(path / "costs" / f"{name}.csv", index=False)
    for name, text in {"own.py": OWN, "constant.py": CONSTANT, "share.txt": "0.25"}.items():
        (path / name).write_text(text)
    folder = Folder(path)
    code, output = folder.pelara("run", "mine", "--cores", "2")
    assert code == 0, output
    folder.results = load_results(path / "results/mine")
    return folder


def test_a_holdout_is_tested_once_and_a_time_trains_on_the_past(folder):
    spied = folder.results.scores.query("method == 'spy'")
    assert spied[["dataset", "n_train", "n_test"]].to_numpy().tolist() == [
        ["fixed", 190, 50],
        ["events", 80, 80],
        ["events", 160, 80],
    ]
    assert folder.results.predictions("events", "spy").proba[:, 1].all()
    assert not folder.results.predictions("fixed", "spy").proba[:, 1].any()


def test_metrics_become_columns(folder):
    scores = folder.results.scores
    stored = folder.results.predictions("fixed", "grid")
    auc = scores.query("dataset == 'fixed' and method == 'grid'").auc.item()
    assert auc == pytest.approx(roc_auc_score(stored.target, stored.proba[:, 1]))
    np.testing.assert_allclose(scores.own, 100 * scores.accuracy)
    assert (scores.fit_cpu_seconds > 0).all()


def test_each_file_of_a_glob_is_judged_by_regret_beside_a_baseline(folder):
    regret = folder.results.scores.groupby("dataset").regret.mean().dropna()
    assert list(regret.index) == ["asp", "sat"]
    assert regret.max() < 0.05 < 0.5 < folder.results.datasets["sat"]["baseline"]["regret"]


def test_the_report_has_the_titles_the_metric_and_the_level(folder):
    page = (folder.path / "results/mine/report.html").read_text()
    assert [
        text for text in ("Searched &amp; found", "AUC", "Regret", "90%") if text not in page
    ] == []


def test_choices_are_stored(folder):
    chosen = (
        folder.results.scores.dropna(subset="chosen").set_index("method").chosen.map(json.loads)
    )
    assert [list(setting) for setting in chosen] == [
        ["class_weight"],
        ["C"],
        *[["class_weight"]] * 2,
        *[["C"]] * 2,
    ]


def test_a_second_study_refits_what_changed_and_takes_in_an_export(folder):
    assert folder.pelara("export", "mine", "--out", "shared")[0] == 0
    (folder.path / "share.txt").write_text("0.5")
    copied = pd.read_csv(folder.path / "shared/predictions/grid/events.csv")
    copied.assign(fold=1 - copied.fold).to_csv(folder.path / "events.csv", index=False)
    folder.config["methods"] |= {
        "theirs": {"predictions": "shared/predictions/grid"},
        "swapped": {"predictions": "."},
        "broken": {"command": "echo no luck >&2; false > {predictions}"},
    }
    folder.config["studies"]["second"] = folder.config["studies"]["mine"] | {
        "datasets": ["events"],
        "methods": [*CLASSIFIERS, "theirs", "swapped", "broken"],
        "metric": "balanced_accuracy",
    }
    folder.pelara("run", "results/second/scores.parquet", "--cores", "2")

    before = folder.results.scores.query("dataset == 'events'").groupby("method")
    after = load_results(folder.path / "results/second").scores.groupby("method")
    assert after.status.first()[["theirs", "swapped", "broken"]].tolist() == [
        "ok",
        "invalid",
        "error",
    ]
    assert "has other folds" in after.message.first()["swapped"]
    assert "no luck" in after.message.first()["broken"]
    assert after.auc.mean()["theirs"] == pytest.approx(before.auc.mean()["grid"])
    assert after.brier.mean()["program"] == 0.5
    assert set(after.get_group("grid").chosen) == {'{"class_weight": "balanced"}'}
    is_kept = before.fit_seconds.sum() == after.fit_seconds.sum()[sorted(CLASSIFIERS)]
    assert list(is_kept.index[is_kept]) == ["spy"]
