"""AutoGluon's default models, bagged over five folds and blended by log loss.

Usage: python fit_autogluon.py TRAIN TEST PREDICTIONS THREADS
"""

import csv
import sys
import tempfile
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor


def read(path):
    """Text is quoted and numbers are not, so a category such as 01 stays one."""
    with Path(path).open(encoding="utf-8", newline="") as file:
        names, *rows = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    cells = [[None if cell == "" else cell for cell in row] or [None] for row in rows]
    return pd.DataFrame(cells, columns=names)


train, test = map(read, sys.argv[1:3])
for name in test:
    kind = float if pd.api.types.is_numeric_dtype(train[name]) else "category"
    train[name], test[name] = train[name].astype(kind), test[name].astype(kind)

with tempfile.TemporaryDirectory() as folder:
    task = "binary" if train["target"].nunique() == 2 else "multiclass"
    path = f"{folder}/models"
    model = TabularPredictor("target", task, eval_metric="log_loss", path=path, verbosity=1)
    model.fit(
        train,
        num_bag_folds=5,
        num_stack_levels=0,
        num_cpus=int(sys.argv[4]),
        num_gpus=0,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    model.predict_proba(test).to_csv(sys.argv[3], index=False)
