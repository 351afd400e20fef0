"""Results that a release has stored must open in every later one.

`format-1` is what pelara 0.1.0 wrote for generated classes and rankings, with one failing method.
Logs, splits and the report are left out. Never write it again: add a folder for a new format.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from pelara.metrics import kendall_tau
from pelara.report.build import write_report
from pelara.study.aggregate import load_results
from pelara.study.evaluation.scoring import score_folds
from pelara.study.folds.fold import Fold

FOLDER = Path(__file__).with_name("format-1") / "mine"


def test_they_open_with_their_predictions():
    results = load_results(FOLDER)
    assert results.scores.status.value_counts().to_dict() == {"ok": 8, "invalid": 2}
    assert results.provenance["versions"]["pelara"] == "0.1.0"
    assert results.predictions("table", "pelara").proba.shape == (24, 3)
    assert results.predictions("table", "broken") is None
    ranked = results.predictions("generated", "lr-gmm")
    assert ranked.reliability.shape == (24,)
    stored_tau = results.scores.query("method == 'lr-gmm'").tau.mean()
    assert kendall_tau(ranked.target, ranked.positions) == pytest.approx(stored_tau)


@pytest.mark.parametrize("dataset", ["table", "generated"])
def test_scoring_them_again_gives_the_stored_scores(dataset, tmp_path):
    stored = pd.read_parquet(FOLDER / "scores.parquet").query("dataset == @dataset")
    folds = [
        (row.method, Fold(dataset, 0, 2, row.repeat, row.fold), FOLDER / row.predictions)
        for row in stored.itertuples()
    ]
    (data,) = FOLDER.parent.glob(f"_store/{dataset}/*/data.parquet")
    score_folds(data, folds, tmp_path / "again.parquet")
    expected = stored.drop(columns=["dataset", "predictions"]).dropna(axis=1, how="all")
    again = pd.read_parquet(tmp_path / "again.parquet")[expected.columns]
    pd.testing.assert_frame_equal(again, expected.reset_index(drop=True), check_dtype=False)


def test_they_can_be_reported(tmp_path):
    write_report(load_results(FOLDER), tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "A classifier needs `predict_proba`" in page
    assert "Cells are separated by commas." in page
    assert "lr-gmm" in (tmp_path / "tables/ranking-scores.csv").read_text()


def test_a_copy_from_before_an_upgrade_opens_with_its_own_companion(tmp_path):
    def store(folder, name, **study):
        description = json.loads((FOLDER / "study.json").read_text()) | {"name": name}
        description["study"] |= study
        shutil.copytree(FOLDER, tmp_path / folder)
        (tmp_path / folder / "study.json").write_text(json.dumps(description))

    store("mine-pelara-0.1.0", "mine", companion="other")
    store("other", "other", title="Current")
    assert load_results(tmp_path / "mine-pelara-0.1.0").companion.study["title"] == "Current"
    store("other-pelara-0.1.0", "other", title="Earlier")
    assert load_results(tmp_path / "mine-pelara-0.1.0").companion.study["title"] == "Earlier"
