"""A study's results in one folder, which needs neither the store nor pelara to be read."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.datasets import dump_svmlight_file

from pelara.errors import InputError
from pelara.study.aggregate import COMPANION, companion_folder, read_scores, save_scores
from pelara.study.data.dataset import Dataset
from pelara.study.fitting.exchange import TARGET_COLUMN, prediction_table
from pelara.study.folds.fold import Fold
from pelara.study.folds.splits import load_splits, train_and_test
from pelara.study.names import inert, path_name
from pelara.study.planning.batches import fold_name
from pelara.study.planning.plan import splits_name
from pelara.study.storage.predictions import load_predictions, save_predictions
from pelara.study.target_kinds import TARGET_KINDS

_STORE = "store"


def export(results: Path, out: Path, with_data: bool = False) -> None:
    """Fill `out`, which appears whole or not at all. Features are left out unless `with_data`."""
    out = out.resolve()
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is not empty. Choose another folder, or delete it first.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out.parent) as draft:
        _fill(results, Path(draft, "export"), with_data)
        Path(draft, "export").replace(out)


def _fill(results: Path, out: Path, with_data: bool) -> None:
    scores, description = read_scores(results)
    study = description["study"]
    for key, title in zip(study["datasets"], description["datasets"], strict=True):
        data = results / description["data_files"][title]
        rows = scores[scores.dataset == title]
        name = path_name(key)
        dataset = Dataset.load(data)
        n_folds = description["datasets"][title].get("split", study)["folds"]
        folds = [
            Fold(key, study["seed"], n_folds, *numbers)
            for numbers in rows[["repeat", "fold", "missing", "train_rows"]].itertuples(index=False)
        ]
        scores.loc[rows.index, "predictions"] = _export_predictions(
            dataset, rows.assign(cell=folds), results, out
        )
        _write_csv(_fold_table(dataset, folds, data.parent, out), out / "folds" / f"{name}.csv")
        if with_data:
            _write_features(TARGET_KINDS[dataset.task].with_keys(dataset), out / "data", name)
        description["data_files"][title] = f"{_STORE}/{name}/data.parquet"
        without_features = replace(dataset, features=pd.DataFrame(index=range(len(dataset))))
        without_features.save(out / description["data_files"][title])
    save_scores(scores, description, out)
    _write_csv(scores.drop(columns="predictions").map(inert), out / "scores.csv")
    if (results / "report.html").exists():
        shutil.copyfile(results / "report.html", out / "report.html")
        for part in ("tables", "figures"):
            shutil.copytree(results / part, out / part, ignore=shutil.ignore_patterns(".*"))
    if companion := companion_folder(results, description):
        _fill(companion, out / COMPANION, with_data)


def _export_predictions(
    dataset: Dataset, scores: pd.DataFrame, results: Path, out: Path
) -> pd.Series:
    """Write a table for each method, and copy each fold's file. Returns the copies' paths."""
    name = path_name(scores.cell.iloc[0].dataset)
    copies = pd.Series([f"{_STORE}/{name}/{index}.npz" for index in scores.index], scores.index)
    for method, rows in scores[scores.status == "ok"].groupby("method"):
        tables = []
        for row in rows.itertuples():
            arrays, facts = load_predictions(results / row.predictions, dataset.digest)
            # Without the data's digest, which covers the features that the copy lacks.
            save_predictions(out / copies[row.Index], arrays, facts)
            tables.append(prediction_table(dataset, row.cell, arrays))
        _write_csv(pd.concat(tables), out / "predictions" / path_name(method) / f"{name}.csv")
    return copies


def _fold_table(dataset: Dataset, folds: list[Fold], stored: Path, out: Path) -> pd.DataFrame:
    """Each row's target, and its part in each fold. The splits are copied too."""
    columns: dict[str, Any] = {"row": np.arange(len(dataset))}
    columns |= TARGET_KINDS[dataset.task].columns(dataset.target, dataset.labels, TARGET_COLUMN)
    for name, fold in {fold_name(fold): fold for fold in folds}.items():
        splits = splits_name(fold.n_folds, fold.seed, fold.repeat)
        train, test = train_and_test(dataset, load_splits(stored / splits), fold.fold)
        codes = np.full(len(dataset), -1, np.int8)
        codes[train], codes[test] = 0, 1
        columns[name] = pd.Categorical.from_codes(codes, ["train", "test"])
        copy = out / _STORE / path_name(fold.dataset) / splits
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(stored / splits, copy)
    return pd.DataFrame(columns)


def _write_features(dataset: Dataset, folder: Path, name: str) -> None:
    """Line by line in the order of `row`. A sparse line starts with that number."""
    if issparse(dataset.features):
        folder.mkdir(exist_ok=True)
        file = str(folder / f"{name}.libsvm")
        dump_svmlight_file(dataset.features, np.arange(len(dataset)), file, zero_based=False)
    else:
        _write_csv(dataset.features, folder / f"{name}.csv")


def _write_csv(table: pd.DataFrame, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(file, index=False)
