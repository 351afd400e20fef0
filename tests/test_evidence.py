import numpy as np
import pytest
from scipy.sparse import csr_array

from pelara.dealing import deal
from pelara.evidence import equal_rows, weigh_evidence


def worth(X, y, weights=None):
    return weigh_evidence(X, np.asarray(y), weights).weights.sum()


def kish(weights):
    return weights.sum() ** 2 / (weights @ weights)


def noisy(rng, X):
    return (X[:, 0] - X[:, 0].mean() + rng.logistic(size=len(X)) > 0).astype(int)


def test_plain_rows_are_left_alone(rng):
    X = rng.normal(size=(50, 3))
    rows, weights, groups = weigh_evidence(X, noisy(rng, X), None).for_folds()
    assert rows.tolist() == groups.tolist() == list(range(50))
    assert weights.tolist() == [1] * 50


@pytest.mark.parametrize("n_features", [1, 2, 30])
@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1, 1e6, 1e100])
def test_survey_weights_on_measurements_give_kishs_size(rng, n_features, scale):
    X, weights = rng.normal(size=(300, n_features)), rng.integers(1, 101, 300)
    found = weigh_evidence(X, noisy(rng, X), scale * weights).weights
    assert found == pytest.approx(weights * kish(weights) / weights.sum())


@pytest.mark.parametrize("n_features", [7, 8, 11, 14])
def test_survey_weights_on_binary_features_are_worth_about_their_rows(rng, n_features):
    X = rng.integers(2, size=(300, n_features)).astype(float)
    assert 150 < worth(X, noisy(rng, X), rng.integers(1, 101, 300)) < 1200  # of 15,000


@pytest.mark.parametrize("counts", [[600, 400, 400, 600], [10**6, 10, 500, 5], [100, 0, 0, 100]])
def test_a_table_of_counts_is_taken_at_face_value(counts):
    X, y = np.array([[0.0], [0], [1], [1]]), np.array([0, 1, 0, 1])
    assert weigh_evidence(X, y, np.array(counts)).weights == pytest.approx(counts, rel=0.01)


@pytest.mark.parametrize("n_rows", [100, 5000])
@pytest.mark.parametrize("n_features", [2, 6, 12])
def test_rows_that_coincide_by_chance_count(rng, n_rows, n_features):
    X = (rng.random((n_rows, n_features)) < 0.3).astype(float)
    assert worth(X, noisy(rng, X)) > 0.85 * n_rows


@pytest.mark.parametrize(("n_rows", "n_levels"), [(40, 12), (150, 40)])
@pytest.mark.parametrize("n_targets", [2, 3, 24])
def test_survey_weights_and_stacking_add_little_to_one_category(rng, n_rows, n_levels, n_targets):
    X, y = (
        np.eye(n_levels)[rng.integers(n_levels, size=n_rows)],
        rng.integers(n_targets, size=n_rows),
    )
    assert worth(X, y, rng.lognormal(7, 0.6, n_rows)) < 2 * n_rows
    assert worth(np.tile(X, (4, 1)), np.tile(y, 4)) < 1.2 * n_rows


def test_rows_that_recur_through_dependent_columns_count(rng):
    X = (rng.random((3000, 8)) < 0.2).astype(float).repeat(4, axis=1)
    assert worth(X, rng.random(3000) < 0.05) > 2400


def test_an_oversampled_class_on_discrete_features_adds_nothing(rng):
    X, y = (rng.random((200, 8)) < 0.2).astype(float), np.arange(200) < 10
    rows = np.r_[np.arange(200), rng.integers(10, size=180)]
    assert worth(X[rows], y[rows]) < 70  # Ten rows hold half of the weight, so Kish's size is 38.


def test_counts_of_a_rare_event_are_no_survey_weights(rng):
    X, y = np.eye(60)[[*range(60), *range(5)]], np.arange(65) >= 60
    counts = np.r_[rng.integers(800, 1200, 60), 1, 1, 2, 1, 1]
    assert worth(X, y, counts) > 0.7 * counts.sum()


def test_a_few_kinds_that_recur_unevenly_are_evidence(rng):
    kinds, rows = rng.integers(2, size=(25, 30)).astype(float), rng.integers(25, size=900)
    assert worth(kinds[rows], rows) == pytest.approx(900)
    assert worth(rng.normal(size=kinds.shape)[rows], rows) < 26


def test_counts_with_a_row_for_each_class_are_no_survey_weights(rng):
    X, counts = rng.integers(4, size=(30, 6)).astype(float), rng.integers(40, 80, 30)
    assert worth(X, np.arange(30), counts) == pytest.approx(counts.sum())
    assert worth(X, np.arange(30) % 3, counts) < 90


def test_a_full_table_whose_features_fix_the_class_is_worth_what_its_rows_are(rng):
    X = np.indices((4, 4, 4)).reshape(3, -1).T.astype(float)
    y, counts = (X @ [1, 2, -1] // 4).astype(int) % 3, rng.integers(4, 15, 64)
    assert worth(X, y, counts) == pytest.approx(worth(X.repeat(counts, 0), y.repeat(counts)))


def test_measurements_that_recur_with_other_targets_are_no_copies(rng):
    X, y = rng.normal(size=(3000, 5)), rng.integers(4, size=3000)
    rows = np.r_[:3000, :600]
    assert worth(X[rows], y[rows]) < 3000
    assert worth(X[rows], np.r_[y, (y[:600] + (np.arange(600) < 100)) % 4]) > 3500


def test_a_class_that_follows_from_a_category_is_evidence(rng):
    levels = rng.integers(4, size=400)
    assert worth(np.eye(4)[levels], levels) > 250


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("rounded", [False, True])
def test_whole_weights_are_copies(rng, sparse, rounded):
    X, counts = rng.normal(size=(80, 3)), rng.integers(0, 6, 80)
    X = X.round() if rounded else X
    y, rows, form = (
        noisy(rng, X),
        np.repeat(np.arange(80), counts),
        csr_array if sparse else np.array,
    )
    copied = weigh_evidence(form(X[rows]), y[rows], None).weights
    assert weigh_evidence(X, y, counts).weights == pytest.approx(np.bincount(rows, copied, 80))


@pytest.mark.parametrize("rounded", [False, True])
def test_the_rule_is_continuous_in_the_weights(rng, rounded):
    X, weights = rng.normal(size=(200, 2)), rng.integers(1, 21, 200)
    X = X.round() if rounded else X
    y = noisy(rng, X)
    assert worth(X, y, weights + 0.001) == pytest.approx(worth(X, y, weights), rel=0.002)


def test_one_huge_weight_does_not_erase_the_other_rows(rng):
    X, weights = rng.normal(size=(300, 5)), np.r_[1e6, np.ones(299)]
    assert 100 < worth(X, noisy(rng, X), weights) < 300


def test_copies_share_a_fold_and_counts_are_spread(rng):
    X, sample = rng.normal(size=(100, 2)), rng.integers(100, size=300)
    y = noisy(rng, X)[sample]
    rows, _, groups = weigh_evidence(X[sample], y, None).for_folds()
    parts = deal(y[rows], 5, rng, groups)
    assert len(set(zip(sample[rows], parts, strict=True))) == len(set(sample))

    X, y, counts = np.array([[0.0], [0], [1], [1]]), np.array([0, 1, 0, 1]), [60, 40, 40, 60]
    rows, weights, groups = weigh_evidence(X, y, np.array(counts)).for_folds()
    assert np.bincount(rows, weights) == pytest.approx(counts)
    assert len(set(groups)) == len(rows) == 40


@pytest.mark.parametrize("form", [np.array, np.float32, csr_array])
def test_equal_rows_are_those_of_numpy(rng, form):
    X = rng.choice([-1, -0.0, 0, 0.5, 1, 2**40], size=(30_000, 6))
    expected = np.unique(X, axis=0, return_inverse=True)[1]
    found = equal_rows(form(X))
    assert len(set(zip(expected, found, strict=True))) == len(set(found)) == len(set(expected))


def test_rows_of_a_declared_category_with_many_levels_count(rng):
    X, y = rng.integers(1500, size=(6000, 1)).astype(float), rng.integers(2, size=6000)
    assert weigh_evidence(X, y, None, n_categories=1).weights == pytest.approx(1)
