import pickle
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.cluster import DBSCAN, KMeans
from sklearn.mixture import GaussianMixture

from pelara import GaussianMixtureRanker
from pelara.distributions import mallows, plackett_luce
from pelara.errors import InputError
from pelara.metrics import kendall_tau
from pelara.rankings import from_scores

CENTERS = np.array([[2, 3, 1, 4], [4, 1, 3, 2], [1, 4, 2, 3]])
ALL = np.array(list(permutations(range(1, 5))))


def blobs(rng, n_rows=600, theta=2.0):
    blob = rng.integers(3, size=n_rows)
    X = 100 + 10 * np.eye(3)[blob] + rng.normal(size=(n_rows, 3))
    return X, mallows.sample(CENTERS[blob], theta, random_state=rng), CENTERS[blob]


def linear(rng, n_rows):
    X = rng.normal(size=(n_rows, 4))
    return X, plackett_luce.sample(3 * X, random_state=rng)


def test_the_attributes_reproduce_the_distribution_by_the_equations(rng):
    X, Y = linear(rng, 200)
    ranker = GaussianMixtureRanker().fit(5 + 3 * X, Y)
    squares = cdist(5 + 3 * X, ranker.centers_, "sqeuclidean")
    assigned = softmax(np.log(ranker.priors_) - squares / (2 * ranker.feature_width_**2), axis=1)
    theta = 1 / (2 * ranker.ranking_width_**2)
    kernels = np.array([mallows.probability(Y, c, theta) for c in ranker.center_rankings_])
    expected = (assigned * kernels.T).sum(axis=1)
    assert_allclose(ranker.predict_ranking_proba(5 + 3 * X, Y), expected, rtol=1e-4)


def test_prediction_has_the_maximum_posterior_given_its_top_label(rng):
    X, Y = linear(rng, 200)
    ranker = GaussianMixtureRanker(decision="mode").fit(X, Y)
    posterior = np.column_stack([ranker.predict_ranking_proba(X, ranking) for ranking in ALL])
    posterior[ALL.argmin(axis=1) != np.argmax(ranker.predict_proba(X), axis=1)[:, None]] = 0
    assert_array_equal(ranker.predict(X), ALL[posterior.argmax(axis=1)])


def test_known_prototypes_and_spread_are_recovered(rng):
    X, Y, _ = blobs(rng, 1500)
    ranker = GaussianMixtureRanker(3, init="k-means++").fit(X, Y)
    assert_array_equal(np.unique(ranker.center_rankings_, axis=0), np.unique(CENTERS, axis=0))
    assert 1 / (2 * ranker.ranking_width_**2) == pytest.approx(2.0, abs=0.25)


def test_simple_data_get_few_prototypes(rng):
    X, _, truth = blobs(rng)
    assert GaussianMixtureRanker().fit(X, truth).n_prototypes_ <= 64


@pytest.mark.parametrize(
    "clusterer",
    ["bisecting-k-means", "ward", KMeans(5), GaussianMixture(3), DBSCAN(eps=1.5)],
    ids=str,
)
def test_any_clusterer_serves(clusterer, rng):
    X, Y, truth = blobs(rng, 300)
    ranker = GaussianMixtureRanker(clusterer=clusterer).fit(X, Y)
    assert ranker.score(X, truth) > 0.93
    assert ranker.n_prototypes_ == 5 or not isinstance(clusterer, KMeans)


def test_given_widths_are_kept(rng):
    ranker = GaussianMixtureRanker(feature_width=2.5, ranking_width=0.7).fit(*blobs(rng)[:2])
    assert (ranker.feature_width_, ranker.ranking_width_) == pytest.approx((2.5, 0.7))


@pytest.mark.parametrize("width", [1e-200, 1e200])
def test_extreme_widths_give_probabilities(width, rng):
    X, Y, _ = blobs(rng, 40)
    ranker = GaussianMixtureRanker(3, feature_width=width, ranking_width=width).fit(X, Y)
    assert_allclose(ranker.predict_proba(X).sum(axis=1), 1)


def test_refinement_raises_the_likelihood_of_new_rows(rng):
    train, test = linear(rng, 1000), linear(rng, 1000)
    clustered, refined = (
        np.log(GaussianMixtureRanker(24, max_steps=steps).fit(*train).predict_ranking_proba(*test))
        for steps in (0, 600)
    )
    assert refined.mean() > clustered.mean() + 0.05


def test_reliability_estimates_the_share_of_correct_pairs(rng):
    ranker = GaussianMixtureRanker().fit(*linear(rng, 1000))
    X, Y = linear(rng, 3000)
    reliability = ranker.predict_reliability(X)
    correct = (1 + kendall_tau(Y, ranker.predict(X), per_row=True)) / 2
    sure = reliability > np.median(reliability)
    assert correct[sure].mean() > correct[~sure].mean() + 0.04
    assert reliability.mean() == pytest.approx(correct.mean(), abs=0.03)


def test_consensus_has_the_higher_expected_tau(rng):
    X, Y = linear(rng, 300)
    ranker = GaussianMixtureRanker(decision="mode").fit(X, Y)
    of_mode = ranker.predict_reliability(X).mean()
    assert ranker.set_params(decision="consensus").predict_reliability(X).mean() > of_mode


def test_size_does_not_grow_with_the_training_set(rng):
    small, large = (
        len(pickle.dumps(GaussianMixtureRanker(20, max_steps=20).fit(*linear(rng, n_rows))))
        for n_rows in (200, 20_000)
    )
    assert large < 1.1 * small


@pytest.mark.parametrize(
    "bad",
    [
        {"n_prototypes": 2.5},
        {"n_prototypes": 3, "clusterer": KMeans(2)},
        {"feature_width": 0},
        {"max_steps": -1},
        {"clusterer": "kmeans"},
        {"decision": "best"},
    ],
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        GaussianMixtureRanker(**bad).fit([[0.0]], [[1, 2]])


@pytest.mark.parametrize("unit", [1e-170, 1e170, 1e-25, 1e20])
def test_extreme_units_are_learned_from(unit, rng):
    scores = rng.normal(size=(200, 3))
    X = unit * scores
    assert GaussianMixtureRanker().fit(X, -scores).score(X, -scores) > 0.8


@pytest.mark.parametrize("clusterer", ["k-means", "bisecting-k-means", "ward"])
def test_more_prototypes_than_distinct_rows(clusterer, rng):
    X, Y, _ = blobs(rng, 12)
    rows = np.r_[0:12, 0:6, 0:6, 0:6]
    ranker = GaussianMixtureRanker(n_prototypes=25, clusterer=clusterer).fit(X[rows], Y[rows])
    assert ranker.n_prototypes_ <= 25
    assert ranker.score(X, Y) > 0.5


@pytest.mark.parametrize(
    ("cells", "value"), [((7, 0), 1e4), ((7, 1), -1e300), ((slice(0, 15), 2), 9999), ((3, 4), 1e9)]
)
def test_wild_cells_cost_little(cells, value, rng):
    X, Y = linear(rng, 1300)
    X = np.c_[X, np.zeros(len(X))]
    X[cells] = value
    assert GaussianMixtureRanker().fit(X[:300], Y[:300]).score(X[300:], Y[300:]) > 0.67


@pytest.mark.parametrize("share", [1, 0.97])
def test_labels_that_tie_get_no_order(share, rng):
    X = rng.normal(size=(300, 2))
    scores = 2 * X[:, [0, 1, 0]] * [1, 1, -1] + rng.gumbel(size=(300, 3))
    twin = scores[:, 1] + 1e-6 * rng.normal(size=300) * (rng.random(300) > share)
    ranker = GaussianMixtureRanker().fit(X, from_scores(np.c_[scores, twin]))
    assert np.abs(ranker.predict_pairwise(X)[:, 1, 3] - 0.5).mean() < 1e-9 + (1 - share)
    assert ranker.predict_pairwise(X)[X[:, 0] > 1, 0, 2].mean() > 0.85


@pytest.mark.parametrize("ranking", [[1, 1, 2], [2, 1, 1], [1, 2, 2, 2, 3, 1]])
def test_equal_tied_rows(ranking, rng):
    X = rng.normal(size=(30, 2))
    ranker = GaussianMixtureRanker().fit(X, [ranking] * 30)
    assert_allclose(
        ranker.predict_pairwise(X)[0],
        (1 - np.sign(np.subtract.outer(ranking, ranking))) / 2,
        atol=0.05,
    )


def test_long_noisy_rankings_with_many_weak_features(rng):
    X = rng.random((2500, 130)) < 0.2
    Y = plackett_luce.sample(X @ rng.normal(0, 0.04, (130, 10)) + np.linspace(1, 0, 10), None, rng)
    constant = from_scores(-Y[:1000].mean(axis=0, keepdims=True)).repeat(1500, axis=0)
    tau = GaussianMixtureRanker().fit(X[:1000], Y[:1000]).score(X[1000:], Y[1000:])
    assert tau > kendall_tau(Y[1000:], constant) - 0.01


def test_single_pairs_do_not_make_noise_look_useful():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(300, 4))
        Y = plackett_luce.sample(np.linspace(1, -1, 8), size=300, random_state=rng)
        pairs = np.where(rng.random(Y.shape).argsort(axis=1) < 2, Y, np.nan)
        predicted = GaussianMixtureRanker().fit(X, pairs).predict(X)
        assert (predicted == predicted[0]).all()
        assert kendall_tau([np.arange(8)], predicted[:1]) > 0.7


def test_thirty_rows_with_a_dominant_label_give_about_its_true_share():
    scores, losses = 3 * np.eye(8)[0], []
    truth = softmax(scores)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, Y = rng.normal(size=(60, 4)), plackett_luce.sample(scores, size=30, random_state=rng)
        proba = GaussianMixtureRanker().fit(X[:30], Y).predict_proba(X[30:])
        losses.append(-np.log(proba).mean(axis=0) @ truth)
    assert np.mean(losses) < 1.1 * -np.log(truth) @ truth
