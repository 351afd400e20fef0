"""Methods with a `command` or with `predictions`."""

import shlex
import shutil
import sys
import tempfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pelara.study.fitting.checks import InvalidPredictionError
from pelara.study.fitting.command import CommandError
from pelara.study.fitting.exchange import prediction_table
from pelara.study.folds.fold import Fold

PYTHON = shlex.quote(sys.executable)
# Predicts the class that the training rows have for each level, with its columns in another order.
LOOK_UP = """
import csv, shutil, sys
train, test = (list(csv.DictReader(open(path, encoding="utf-8"))) for path in sys.argv[1:3])
shutil.copy(sys.argv[1], "seen.csv")
open("arguments.txt", "w").write("\\n".join(sys.argv[3:]))
known = {row["target_"]: row["target"] for row in train}
classes = sorted(set(known.values()), reverse=True)
out = csv.writer(sys.stdout)
out.writerow(["", *(name.lstrip("0") for name in classes)])
out.writerows([1, *(int(known[row["target_"]] == name) for name in classes)] for row in test)
"""


@pytest.fixture
def rankings(table):
    positions = np.array([[1, 2, 3], [1, 1, 2], [3, np.nan, 1], [2, 1, 3]])[table.target]
    return replace(table, task="ranking", target=positions, labels=["target", "b", "c"])


def test_a_command_gets_text_as_text_and_its_columns_are_matched_by_name(
    run, table, tmp_path, monkeypatch
):
    awkward = 'it\'s $(touch oops); "{test}"'
    (tmp_path / awkward).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / awkward))
    (tmp_path / "look_up.py").write_text(LOOK_UP)
    command = PYTHON + " look_up.py \"{train}\" '{test}' --note={note} {threads} > {predictions}"
    arrays, facts = run(table, threads=3, command=command, features="raw", params={"note": awkward})
    assert arrays["proba"].argmax(axis=1)[1:].tolist() == table.target[1:30].tolist()
    assert facts["fit_cpu_seconds"] > 0
    assert (tmp_path / "arguments.txt").read_text() == f"--note={awkward}\n3"
    seen = pd.read_csv(tmp_path / "seen.csv")
    assert list(seen) == ["size [m]", "target_", "target"]
    np.testing.assert_allclose(seen["size [m]"], table.features["size [m]"][30:])
    assert not (tmp_path / "oops").exists()
    assert not any((tmp_path / awkward).iterdir())


def test_a_command_ranks_from_numeric_features(run, rankings, tmp_path):
    command = (
        "cp {train} {test} . && (echo c,b,target; printf '1,2,3\\n%.0s' `seq 30`) >{predictions}"
    )
    assert run(rankings, command=command)[0]["positions"].tolist() == [[3, 2, 1]] * 30
    train, test = (pd.read_csv(tmp_path / name) for name in ("train.csv", "test.csv"))
    assert list(train) == [*test, "target", "b", "c"]
    assert "target=é,b" in test
    assert np.isfinite(test).all(axis=None)
    np.testing.assert_array_equal(train[rankings.labels], rankings.target[30:])


def test_respelt_names_and_rounded_probabilities_are_understood(run, table):
    command = "(echo say..x.,X01,NA; printf '0.5,0.249,0.249\\n%.0s' `seq 30`) > {predictions}"
    proba = run(table, command=command)[0]["proba"]
    np.testing.assert_allclose(proba[0], np.array([0.249, 0, 0.249, 0.5]) / 0.998)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_an_r_script_is_a_method(run, table, tmp_path):
    (tmp_path / "tree.R").write_text("""
        files <- commandArgs(TRUE)
        train <- read.csv(files[1], na.strings = "")
        shares <- prop.table(table(train$target.a, train$target), 1)
        write.csv(unclass(shares[as.character(read.csv(files[2])$target.a), ]), files[3])
    """)
    arrays, _ = run(table, command="Rscript tree.R {train} {test} {predictions}")
    assert arrays["proba"][1:4].tolist() == [[0, 0, 0.5, 0.5], [0, 0, 0.5, 0.5], [1, 0, 0, 0]]


@pytest.mark.parametrize(
    ("command", "error", "message"),
    [
        ("echo no luck >&2; exit 3", CommandError, "exit code 3. no luck"),
        ("no-such-program | cat", CommandError, "not found"),
        ("true", InvalidPredictionError, "without writing"),
        ("touch {predictions}", InvalidPredictionError, "no CSV table"),
        ("seq 30 > {predictions}", InvalidPredictionError, "a header and 30 rows"),
        ("seq 31 > {predictions}", InvalidPredictionError, "needs the columns 01, rare"),
    ],
)
def test_a_command_that_fails_says_how(run, table, command, error, message):
    with pytest.raises(error, match=message):
        run(table, command=command)


@pytest.fixture
def exported(run, tmp_path):
    def exported(dataset, change=lambda table: table, **entry):
        arrays, _ = run(dataset, **entry)
        written = prediction_table(dataset, Fold("d", 0, 2, 0, 0), arrays)
        (tmp_path / "theirs/predictions/other").mkdir(parents=True, exist_ok=True)
        change(written).to_csv(tmp_path / "theirs/predictions/other/d.csv", index=False)
        return arrays

    return exported


def test_exported_predictions_come_back_in_any_order(run, exported, table, rankings):
    for dataset, estimator in (
        (table, "sklearn.naive_bayes.GaussianNB"),
        (rankings, "pelara.PlackettLuceRanker"),
    ):
        arrays = exported(dataset, lambda table: table.iloc[::-1, ::-1], estimator=estimator)
        again, _ = run(dataset, predictions="theirs")
        assert again.keys() == arrays.keys()
        for key in arrays:
            np.testing.assert_allclose(again[key], arrays[key], rtol=1e-14)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(row=table.row + 1), "of its 30 rows in fold 0 .* 29 are among"),
        (lambda table: table.assign(fold=1), "has other folds"),
        (lambda table: pd.concat([table, table[:1]]), "has other folds"),
        (lambda table: table.assign(row=table.row.to_numpy()[::-1]), "'target' of d.csv differs"),
        (lambda table: table.drop(columns="p(NA)"), r"no column 'p\(NA\)'"),
        (lambda table: table.drop(columns="fold"), "no column 'fold'"),
        (lambda table: table.assign(**{"p(NA)": 2}), "sums to"),
    ],
)
def test_predictions_for_other_rows_or_folds_are_refused(run, exported, table, change, message):
    exported(table, change, estimator="sklearn.naive_bayes.GaussianNB")
    with pytest.raises(InvalidPredictionError, match=message):
        run(table, predictions="theirs")
