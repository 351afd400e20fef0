import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.datasets import load_svmlight_file

from pelara.study.data.entries import check_entry, names_under, task_of
from pelara.study.data.sources import read_dataset

MANIFEST = Path(__file__).parents[3] / "workflow" / "datasets.yaml"
ENTRIES = yaml.safe_load(MANIFEST.read_text(encoding="utf-8"))["datasets"]
PUBLIC = [name for name, entry in ENTRIES.items() if "url" in entry]


def read_public(name, mirror):
    return read_dataset(ENTRIES[name], mirror / ENTRIES[name]["mirror_name"])


def test_every_public_set_is_pinned_and_credited():
    for name in PUBLIC:
        check_entry(ENTRIES[name])
        assert {"sha256", "mirror_name", "citation"} <= ENTRIES[name].keys()
    tasks = [task_of(ENTRIES[name]) for name in PUBLIC]
    assert Counter(tasks) == {"classification": 32, "ranking": 24, "items": 5}


@pytest.mark.parametrize("name", [name for name in ENTRIES if name not in PUBLIC])
def test_offline_sets_are_reproducible(name):
    dataset = read_dataset(ENTRIES[name])
    assert dataset.task == task_of(ENTRIES[name])
    assert json.loads(json.dumps(dataset.summary)) == read_dataset(ENTRIES[name]).summary
    if dataset.task == "ranking":
        assert (np.sort(dataset.target) == np.arange(len(dataset.labels)) + 1).all()


@pytest.mark.parametrize("model", ["plackett-luce", "mallows"])
def test_synthetic_top_labels_follow_the_stated_truth(model):
    dataset = read_dataset({"synthetic": {"model": model, "rows": 40_000, "labels": 4}})
    is_top = dataset.target == 1
    for low in (0, 0.2, 0.6):
        cells = (dataset.truth >= low) & (dataset.truth < low + 0.1)
        assert is_top[cells].mean() == pytest.approx(dataset.truth[cells].mean(), abs=0.015)


@pytest.mark.parametrize("name", PUBLIC)
def test_public_sets_are_read_whole(name, mirror):
    dataset = read_public(name, mirror)
    entry = ENTRIES[name]
    if entry["mirror_name"].startswith(("tables", "preferences")):
        frame = pd.read_csv(mirror / entry["mirror_name"])
        numbers = frame.columns.intersection(dataset.features.select_dtypes(float).columns)
        if "winner" in entry:
            assert dataset.summary["cases"] == len(frame)
            return
        frame = frame.dropna(subset=entry["target"])
        numbers = frame[numbers].select_dtypes("number")
        np.testing.assert_allclose(dataset.features[numbers.columns], numbers, rtol=1e-12)
        assert frame.columns.difference(dataset.features.columns).tolist() == sorted(
            names_under(entry, "target", "drop", "case", "item", "group")
        )
        return
    assert dataset.summary["left_out"] == []
    if dataset.task == "classification":
        X, y = load_svmlight_file(mirror / ENTRIES[name]["mirror_name"])
        np.testing.assert_array_equal(dataset.features, X.toarray())
        np.testing.assert_array_equal(np.array(dataset.labels, dtype=float)[dataset.target], y)
    else:
        assert dataset.summary["rankings"]["incomplete"] == 0


def test_each_encoding_of_the_public_rankings(mirror):
    assert read_public("cpu-small", mirror).target[0].tolist() == [5, 3, 2, 4, 1]
    assert read_public("cold", mirror).target[0].tolist() == [2, 3, 1, 4]  # stored as 3,1,2,4
    algae = read_public("algae", mirror)
    assert algae.target[0].tolist() == [3, 3, 3, 3, 1, 2, 3]  # e>f>abcdg
    assert algae.summary["rankings"]["tied"] == 275


@pytest.mark.parametrize("name", ["Wage", "yrbss"])
def test_the_row_names_of_a_real_table_need_no_drop(name, mirror):
    path = str(mirror / ENTRIES[name]["mirror_name"])
    dataset = read_dataset({"path": path, "target": ENTRIES[name]["target"]})
    assert list(dataset.features) == [
        column
        for column in pd.read_csv(path, nrows=0)
        if column not in ("rownames", ENTRIES[name]["target"])
    ]
