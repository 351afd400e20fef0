"""The features as a method gets them. All is learned from the training rows."""

from typing import Any

import pandas as pd

from pelara.encoding.encoder import TableEncoder
from pelara.study.config.methods import Method


def features_for(method: Method, train: Any, test: Any) -> tuple[Any, Any]:
    """Finite numbers, or with `features: raw` the frames."""
    if method.entry.get("features") == "raw":
        return raw_features(train, test)
    encoder = TableEncoder().fit(train)
    return encoder.transform(train), encoder.transform(test)


def raw_features(train: Any, test: Any) -> tuple[Any, Any]:
    if not isinstance(train, pd.DataFrame):
        return train, test
    # Row numbers can give the class away, and so can a level that only test rows have.
    train, test = train.reset_index(drop=True), test.reset_index(drop=True)
    for name in train.select_dtypes("category"):
        train[name] = train[name].cat.remove_unused_categories()
        test[name] = test[name].cat.set_categories(train[name].cat.categories)
    return train, test
