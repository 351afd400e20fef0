"""One small study that uses the keys of methods, metrics and splits, run as a user runs it."""

import copy
import json
import re
import shlex
import shutil
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score

from pelara.study.aggregate import load_results

OWN = """
import os
import numba
import numpy as np
import threadpoolctl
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
        pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
        assert pools | {numba.get_num_threads()} == {2}, pools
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
    "spy": {"file": "own.py", "estimator": "Spy", "features": "raw", "threads": 2}
    | {"resources": {"gpu": 1, "mem_mb": 900}},
    "grid": {"estimator": LOGISTIC, "grid": {"class_weight": [None, "balanced"]}},
    "search": {"estimator": LOGISTIC, "title": "Searched & found", **SEARCH},
    "program": {
        "command": shlex.quote(sys.executable) + " constant.py {test} > {predictions}",
        "files": ["constant.py", "share.txt"],
        "resources": {"mem_mb": 100},
    },
}


CONFIG = {
    "datasets": {
        "fixed": {"path": "t.csv", "target": "y", "holdout": {"part": "test"}, "drop": ["day"]},
        "events": {
            "path": "t.csv",
            "target": "y",
            "time": "day",
            "drop": ["part"],
            "title": "By day",
        },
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
            "repeats": 2,
            "folds": 2,
        }
    },
}


@pytest.fixture(scope="module")
def study(new_project):
    study, rng = new_project(), np.random.default_rng(0)
    path = study.folder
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
    (path / "config.yaml").write_text(yaml.safe_dump(CONFIG))
    study.run("pelara", "run", "mine", "--cores", "2")
    (log,) = path.glob(".snakemake/log/*")
    study.log, study.results = log.read_text(), load_results(path / "results/mine")
    study.run("pelara", "export", "mine", "--out", "out")
    (path / "out").rename(path / "shared")
    return study


def test_a_holdout_is_tested_once_and_a_time_trains_on_the_past(study):
    spied = study.results.scores.query("method == 'spy'")
    assert spied[["dataset", "n_train", "n_test"]].to_numpy().tolist() == [
        ["fixed", 190, 50],
        ["By day", 80, 80],
        ["By day", 160, 80],
    ]
    assert study.results.predictions("By day", "spy").proba[:, 1].all()
    assert not study.results.predictions("fixed", "spy").proba[:, 1].any()


def test_metrics_become_columns(study):
    scores = study.results.scores
    stored = study.results.predictions("fixed", "grid")
    auc = scores.query("dataset == 'fixed' and method == 'grid'").auc.item()
    assert auc == pytest.approx(roc_auc_score(stored.target, stored.proba[:, 1]))
    np.testing.assert_allclose(scores.own, 100 * scores.accuracy)
    assert (scores.fit_cpu_seconds > 0).all()


def test_each_file_of_a_glob_is_judged_by_regret_beside_a_baseline(study):
    regret = study.results.scores.groupby("dataset").regret.mean().dropna()
    assert list(regret.index) == ["asp", "sat"]
    assert regret.max() < 0.05 < 0.5 < study.results.datasets["sat"]["baseline"]["regret"]


def test_the_report_has_the_titles_the_metric_and_the_level(study):
    page = (study.folder / "results/mine/report.html").read_text()
    assert [
        text for text in ("Searched &amp; found", "AUC", "Regret", "90%") if text not in page
    ] == []


def test_choices_are_stored(study):
    chosen = study.results.scores.dropna(subset="chosen").set_index("method").chosen.map(json.loads)
    assert [list(setting) for setting in chosen] == [
        ["class_weight"],
        ["C"],
        *[["class_weight"]] * 2,
        *[["C"]] * 2,
    ]


def test_a_method_gets_its_threads_and_resources(study):
    jobs = re.findall(r"rule fit_folds:.*?resources: [^\n]*", study.log, re.DOTALL)
    spy, plain = (next(job for job in jobs if f"method={id}" in job) for id in ("spy", "grid"))
    for need in ("threads: 2", "gpu=1", "mem_mb=900"):
        assert need in spy
        assert need not in plain


def test_an_export_opens_elsewhere(study, tmp_path):
    assert "not empty" in study.run("pelara", "export", "mine", "--out", "shared", fails=True)
    moved = shutil.copytree(study.folder / "shared", tmp_path / "elsewhere")
    results = load_results(moved)
    assert results.predictions("fixed", "grid").rows.tolist() == [*range(50)]
    assert results.dataset("fixed").features.empty
    assert pd.read_csv(moved / "folds/fixed.csv").r0f0.tolist() == ["test"] * 50 + ["train"] * 190
    days = pd.read_csv(study.folder / "t.csv").day
    parts = pd.read_csv(moved / "folds/events.csv").r0f0
    assert days[parts == "train"].max() < days[parts == "test"].min()
    np.testing.assert_allclose(pd.read_csv(moved / "scores.csv").brier, study.results.scores.brier)
    assert (moved / "report.html").exists()


def test_a_second_study_refits_what_changed_and_takes_in_an_export(study):
    (study.folder / "share.txt").write_text("0.5")
    for name in ("fixed.csv", "events.csv"):
        copied = pd.read_csv(study.folder / "shared/predictions/grid" / name)
        copied.assign(fold=1 - copied.fold).to_csv(study.folder / name, index=False)
    config = copy.deepcopy(CONFIG)
    config["methods"] |= {
        "theirs": {"predictions": "shared/predictions/grid"},
        "swapped": {"predictions": "."},
        "broken": {"command": "echo no luck >&2; false > {predictions}"},
    }
    config["studies"]["second"] = config["studies"]["mine"] | {
        "datasets": ["fixed", "events"],
        "methods": [*CLASSIFIERS, "theirs", "swapped", "broken"],
        "metric": "balanced_accuracy",
    }
    (study.folder / "config.yaml").write_text(yaml.safe_dump(config))
    study.run("pelara", "run", "results/second/scores.parquet", "--cores", "2")

    before = study.results.scores.query("method != 'lin-pl'").groupby("method")
    after = load_results(study.folder / "results/second").scores.groupby("method")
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
