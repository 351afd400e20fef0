"""What a data set holds and how it was read, in plain values for the report."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pelara.study.data.dataset import Dataset
from pelara.study.data.entries import Entry
from pelara.study.data.notes import Notes


def with_summary(dataset: Dataset, entry: Entry, origin: dict[str, str], notes: Notes) -> Dataset:
    features, target, width = dataset.features, dataset.target, dataset.features.shape[1]
    is_table = isinstance(features, pd.DataFrame)
    columns = [_describe(name, column) for name, column in features.items()] if is_table else []
    n_categorical = sum(column["type"] == "categorical" for column in columns)
    summary = {
        "task": dataset.task,
        "rows": len(dataset),
        "features": width,
        "sparse": not is_table,
        "column_types": {"numeric": width - n_categorical, "categorical": n_categorical},
        "columns": columns,
        "labels": dataset.labels,
        "class_counts": None,
        "rankings": None,
        "groups": None if dataset.groups is None else int(dataset.groups.max()) + 1,
        "folds": None if dataset.folds is None else int(dataset.folds.max()) + 1,
        "citation": entry.get("citation"),
    }
    if dataset.task == "classification":
        summary["class_counts"] = np.bincount(target, minlength=len(dataset.labels)).tolist()
    elif dataset.cases is not None:
        summary["cases"] = int(dataset.cases.max()) + 1
    else:
        summary["rankings"] = {
            "incomplete": int(np.isnan(target).any(axis=1).sum()),
            "tied": int((np.diff(np.sort(target, axis=1), axis=1) == 0).any(axis=1).sum()),
        }
    return replace(dataset, summary=summary | origin | notes.summary())


def _describe(name: str, column: pd.Series) -> dict[str, Any]:
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    return {
        "name": name,
        "type": "categorical" if is_category else "numeric",
        "missing": int(np.count_nonzero(pd.isna(column.array))),
        "levels": len(column.cat.categories) if is_category else None,
    }
