"""From a `Table` and the roles that an entry gives its columns to a `Dataset`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pelara.errors import InputError
from pelara.study.data.dataset import Dataset
from pelara.study.data.dates import has_days
from pelara.study.data.entries import SPLIT_KEYS, Entry
from pelara.study.data.features import Rule, read_features
from pelara.study.data.long_tables import SIDE, Long, read_counts, read_long, require_constant
from pelara.study.data.notes import call_all
from pelara.study.data.partitions import read_partitions
from pelara.study.data.ranking_columns import read_rankings
from pelara.study.data.roles import Roles, take_roles
from pelara.study.data.table import Table, check_shape
from pelara.study.data.targets import read_classes

_FIELD_OF = {"group": "groups", "fold_column": "folds", "holdout": "folds", "time": "time"}


def assemble(table: Table, entry: Entry) -> tuple[Dataset, dict[str, Rule]]:
    """Use up the table. Its notes then say how it was read and what was left out."""
    roles = take_roles(table, entry)
    splits = {key: roles.one(key) for key in SPLIT_KEYS if key in entry}
    target, (features, rules), fields = call_all(
        [
            partial(_read_target, table, roles, entry),
            partial(read_features, table, roles.notation),
            partial(read_partitions, splits, entry, roles.notation),
        ]
    )
    rules = {n: replace(r, marks=r.marks or roles.notation.marks) for n, r in rules.items()}
    if isinstance(target, Long):
        return _items_dataset(target, features, fields, roles), rules
    if "count" in entry:
        raise InputError("In a study, `count` applies only to long tables and votes.")
    if not rules:
        advice = ["Rankings without features are for `pelara leaderboard`."] * ("ranking" in entry)
        left_out = table.notes.summary()["left_out"]
        raise InputError(" ".join(["No column is left to learn from.", *left_out, *advice]))
    dates = [name for name, rule in rules.items() if has_days(rule.date_form)]
    return Dataset(features=features, dates=dates, **target, **fields), rules


def _read_target(table: Table, roles: Roles, entry: Entry) -> dict[str, Any] | Long:
    if entry.keys() & {"case", "winner"}:
        return read_long(roles, entry, table.notes)
    if "ranking" in entry:
        positions, labels, costs = read_rankings(
            roles.columns["ranking"], entry, roles.notation, table.notes
        )
        return {"task": "ranking", "target": positions, "labels": labels, "costs": costs}
    classes, labels = read_classes(roles.one("target"), entry, table.notes)
    return {"task": "classification", "target": classes, "labels": labels}


def _items_dataset(long: Long, features: Any, fields: dict[str, Any], roles: Roles) -> Dataset:
    if not isinstance(features, pd.DataFrame) or (long.is_left is not None and SIDE in features):
        raise InputError(f"The features of items can be neither sparse nor named {SIDE!r}.")
    for key, field in _FIELD_OF.items():
        if key in roles.columns:
            require_constant(fields[field][long.rows], long.cases, roles.one(key))
    kept, cases = _one_case_per_person(long, roles, features.shape[1])
    features = features.take(long.rows[kept]).reset_index(drop=True)
    if long.is_left is not None:
        features[SIDE] = long.is_left[kept].astype(float)
    fields = {"groups": cases} | {name: values[long.rows[kept]] for name, values in fields.items()}
    target, items = long.positions[kept], long.items.codes[kept]
    return Dataset("items", features, target, long.items.names, cases=cases, items=items, **fields)


def _one_case_per_person(long: Long, roles: Roles, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Repeat counted cases, since each person is one draw for the folds. Return rows and cases."""
    rows = np.arange(len(long.cases))
    if (counts := read_counts(roles, long, whole=True)) is None:
        return rows, long.cases
    check_shape(int(counts.sum()), width + 10)  # the arrays below cost as much again
    rows = rows.repeat(counts.astype(int))
    copies = np.arange(len(rows)) - np.searchsorted(rows, rows)
    cases = pd.factorize(long.cases[rows] * np.int64(counts.max()) + copies, sort=True)[0]
    order = np.argsort(cases, kind="stable")
    return rows[order], cases[order]
