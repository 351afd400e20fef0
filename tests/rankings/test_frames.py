"""Frames of every library are matched by name."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pelara import PlackettLuceRanker, metrics, rankings
from pelara.distributions import mallows
from pelara.errors import InputError

pytestmark = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])


def named(frame, values, order="abc"):
    return frame({name: values[:, "abc".index(name)] for name in order})


def test_a_ranker_matches_labels_and_checks_features(frame, rng):
    values = rng.normal(size=(60, 3))
    positions = rankings.from_scores(values)
    X, Y, shuffled = named(frame, values), named(frame, positions), named(frame, positions, "cab")
    ranker = PlackettLuceRanker(C=10).fit(X, Y)
    assert list(ranker.labels_) == list(ranker.feature_names_in_) == list("abc")
    assert type(ranker.predict(X)) is type(Y)
    assert ranker.score(X, shuffled) == ranker.score(X, Y) > 0.9
    assert metrics.top_label_brier(shuffled, ranker.predict_proba(X)) < 0.2
    assert_allclose(ranker.predict_ranking_proba(X, shuffled), ranker.predict_ranking_proba(X, Y))
    with pytest.raises(ValueError, match="feature names"):
        ranker.predict(named(frame, values, "cab"))


def test_functions_match_labels(frame):
    positions, proba = np.array([[2.0, 3, 1]]), np.array([[0.0, 0, 1]])
    Y, shuffled = named(frame, positions), named(frame, positions, "cab")
    assert (
        metrics.kendall_tau(Y, shuffled)
        == metrics.kendall_tau(Y, rankings.dense_positions(shuffled))
        == 1
    )
    assert metrics.brier_score(["c"], named(frame, proba, "cab"), list("abc")) == 0
    assert_allclose(mallows.probability(shuffled, Y, 50), 1)
    assert rankings.to_strings(shuffled) == ["c>a>b"]
    with pytest.raises(InputError, match="labels"):
        metrics.kendall_tau(Y, frame({"a": [1], "b": [2], "z": [3]}))


def test_lists_are_read_by_row(frame):
    pairs = frame({"winner": ["a", "c", "a"], "loser": ["b", "a", "c"]})
    for convert in (rankings.from_orderings, rankings.from_comparisons):
        assert_array_equal(convert(pairs)["a"], [1, 2, 1])


@pytest.mark.parametrize(
    "cells", [["cook", "clerk"], pd.to_datetime(["2020-01-01"] * 2).to_numpy()]
)
def test_a_column_that_holds_no_numbers_is_named(frame, cells):
    with pytest.raises(InputError, match=r"Column 'job' .* pelara\.TableEncoder"):
        PlackettLuceRanker().fit(frame({"age": [1, 2], "job": cells}), [[1, 2], [2, 1]])
