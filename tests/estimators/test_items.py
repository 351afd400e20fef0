import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold

from pelara import ItemRanker, PlackettLuceRanker
from pelara.errors import InputError
from pelara.rankings import from_matches, from_rankings

pytestmark = pytest.mark.filterwarnings("error")


def trips(rng, n=300):
    """Choices among two to four modes, in shuffled rows."""
    X = pd.DataFrame({"case": np.arange(n).repeat(4), "item": ["air", "bus", "car", "rail"] * n})
    X["price"], X["income"] = rng.normal(50, 10, 4 * n), rng.normal(5e4, 1e4, n).repeat(4)
    X["seat"] = rng.choice(["hard", "soft"], 4 * n)
    X = X[(X.item > "bus") | (rng.random(4 * n) < 0.6)].sample(frac=1, random_state=0)
    utility = -0.1 * X.price + (X.seat == "soft") + (X.item == "car") * (X.income - 4e4) / 1e4
    utility += rng.gumbel(size=len(X))
    return X, (utility == utility.groupby(X.case).transform("max")).to_numpy()


def league(rng, n_items, n_matches, popularity=None, draws=0.0):
    skills = rng.normal(size=n_items)
    left, right = rng.choice(n_items, (2, n_matches), p=popularity)
    left, right = left[left != right], right[left != right]
    outcome = 1.0 * (rng.logistic(size=len(left)) < skills[left] - skills[right])
    outcome[rng.random(len(left)) < draws] = 0.5
    return *from_matches(left, right, outcome), skills


@pytest.mark.parametrize(("K", "C"), [(2, 0.1), (5, 0.1), (5, np.inf)])
def test_a_table_without_item_features_gives_the_ranker_of_labels(K, C, rng):
    X, weights = pd.DataFrame(rng.normal(3, 2, (200, 2)), columns=["u", "v"]), rng.random(200)
    Y = rankdata(-(X.to_numpy() @ rng.normal(0, 0.3, (2, K)) + rng.gumbel(size=(200, K))), axis=1)
    Y[:50] //= 2
    Y[rng.random(Y.shape) < 0.2] = np.nan
    wide = PlackettLuceRanker(C, tol=1e-11).fit(X, Y, weights)
    table = X.loc[X.index.repeat(K)].assign(case=np.arange(200).repeat(K), item=[*range(K)] * 200)
    data = table, Y.ravel(), weights.repeat(K)
    long = ItemRanker(per_item=["u", "v"], reference=0, C=C, draws="ignore").fit(*data)
    assert_allclose(long.predict_proba(table), wide.predict_proba(X).ravel(), atol=1e-6)
    for kind in {}, {"robust": True}:
        expected = wide.summary(X, Y, weights, reference=0, **kind)
        pd.testing.assert_frame_equal(long.summary(*data, **kind), expected, atol=1e-5)


def test_predictions_follow_the_equation_in_any_order_of_rows(rng):
    X, y = trips(rng)
    model = ItemRanker(per_item=["income"]).fit(X, y)
    place = pd.Index(model.items_).get_indexer(X.item)
    scores = np.c_[X.price, X.seat == "soft"] @ model.coef_ + model.intercept_[place]
    by_case = pd.Series(scores + X.income * model.item_coef_[place, 0]).groupby(X.case)
    proba = by_case.transform(softmax).to_numpy()
    assert model.features_ == ["price", "seat=soft"]
    assert_allclose(model.coef_, [-0.1, 1], rtol=0.3)
    assert_allclose(model.predict_proba(X), proba)
    assert_array_equal(model.predict(X), by_case.rank(ascending=False))
    assert model.log_likelihood_ == pytest.approx(np.log(proba[y]).sum())
    assert model.score(X, y) == pytest.approx(np.log(proba[y]).mean())


def test_the_default_does_not_depend_on_units(rng):
    X, y = trips(rng)
    other = X.assign(price=X.price * 1e4 + 1e7, income=X.income / 1e6)
    first, second = (ItemRanker(per_item="income").fit(x, y).predict_proba(x) for x in (X, other))
    assert_allclose(first, second, atol=1e-6)


def test_it_works_with_scikit_learn_pickle_and_polars(rng):
    pl = pytest.importorskip("polars")
    X, y = trips(rng)
    model = ItemRanker(per_item=["income"])
    search = GridSearchCV(model, {"C": [1e-7, "auto"]}, cv=GroupKFold(3)).fit(X, y, groups=X.case)
    assert search.best_params_ == {"C": "auto"}
    copy = pickle.loads(pickle.dumps(clone(model).fit(pl.from_pandas(X), pl.Series(y))))
    assert_allclose(copy.predict_proba(X[X.columns[::-1]]), search.predict_proba(X))


@pytest.mark.parametrize("draws", ["half", "davidson", "ignore"])
@pytest.mark.parametrize("C", ["auto", np.inf])
def test_weights_count_cases(draws, C, rng):
    X, y, _ = league(rng, 6, 150, draws=0.2)
    counts = rng.integers(4, size=len(y) // 2)
    rows = np.arange(len(y)).reshape(-1, 2).repeat(counts, axis=0).ravel()
    copies = X.iloc[rows].assign(case=np.arange(len(rows)) // 2), y[rows]
    for robust in False, True:
        boards = [
            ItemRanker(C=C, draws=draws).fit(*data).leaderboard(*data, robust=robust)
            for data in ((X, y, counts.repeat(2)), copies)
        ]
        pd.testing.assert_frame_equal(*boards, atol=1e-4)


def test_davidsons_probabilities_leave_the_share_of_draws(rng):
    X, y, _ = league(rng, 6, 2000, draws=0.3)
    proba = ItemRanker(C=np.inf, draws="davidson").fit(X, y).predict_proba(X)
    assert 1 - 2 * proba.mean() == pytest.approx(np.mean(y[::2] == y[1::2]))


def test_a_draw_among_rankings_is_an_equal_share_of_a_win():
    X, y = from_rankings([[1, 1, 1], [1, 2, 3]])
    singles = from_rankings([[1, 2, 2], [2, 1, 2], [2, 2, 1], [1, 2, 3]])
    expected = ItemRanker(C=np.inf).fit(*singles, np.repeat([1 / 3, 1 / 3, 1 / 3, 1], 3))
    assert_allclose(ItemRanker(C=np.inf).fit(X, y).intercept_, expected.intercept_, atol=1e-6)


def test_one_win_gives_a_modest_lead_and_a_newcomer_the_prior():
    X, y = from_matches(["ann"] * 10 + ["cy"], ["bo"] * 11, [1] * 6 + [0] * 4 + [1])
    model = ItemRanker().fit(X, y)
    assert 0.55 < model.predict_proba(X)[-2] < 0.75
    assert model.decision_function(pd.DataFrame({"case": [0], "item": ["new"]})) == 0
    with pytest.warns(ConvergenceWarning, match="no finite estimate exists for 'cy',"):
        assert not model.set_params(C=np.inf).fit(X, y).converged_


@pytest.mark.parametrize("features", [None, {"home": (1, 0)}])
def test_survey_weights_on_votes_are_no_evidence(features, rng):
    left = rng.integers(80, size=300)
    X, y = from_matches(
        left, (left + rng.integers(1, 80, 300)) % 80, rng.integers(2, size=300), features=features
    )
    model = ItemRanker().fit(X, y, rng.lognormal(6, 0.5, 300).repeat(2))
    assert model.intercept_.std() < 0.4  # The results are coin flips.


def test_a_level_is_known_again_as_a_float(rng):
    X, y = trips(rng)
    X["seat"] = pd.Categorical((X.seat == "soft") + 1)
    model = ItemRanker(per_item=["income"]).fit(X, y)
    assert_allclose(model.predict_proba(X.astype({"seat": float})), model.predict_proba(X))


def test_levels_follow_a_declared_order_and_an_unseen_one_is_average(rng):
    X, y = trips(rng)
    seats = np.array(["soft", "hard", None])[rng.integers(3, size=len(X))]
    X["seat"] = pd.Categorical(seats, ["unused", "soft", "hard"])
    model = ItemRanker(per_item=["income"]).fit(X, y)
    assert [name for name in model.features_ if "=" in name] == ["seat=hard", "seat=(empty)"]
    each = [model.decision_function(X.assign(seat=seat)) for seat in ("soft", "hard", None)]
    average = np.average(each, axis=0, weights=[sum(seats == s) for s in ("soft", "hard", None)])
    assert_allclose(model.decision_function(X.assign(seat="unused")), average)


def test_long_rankings_take_few_iterations(rng):
    items = np.array([rng.choice(500, 100, replace=False) for _ in range(40)])
    places = rankdata(-rng.normal(size=500)[items] - rng.gumbel(size=items.shape), axis=1)
    X = pd.DataFrame({"case": np.arange(40).repeat(100), "item": items.ravel()})
    assert ItemRanker(C=np.inf).fit(X, places.ravel()).n_iter_ < 12


def test_robust_errors_of_an_unbeaten_item_are_huge():
    X, y = from_matches(list("aaaq"), list("bbba"), [1, 1, 0, 1])
    with pytest.warns(ConvergenceWarning):
        model = ItemRanker(C=np.inf, reference="a").fit(X, y)
    p_values = model.summary(X, y, robust=True).p_value
    assert p_values["intercept:q"] > 0.9 > p_values["intercept:b"]


def test_separation_names_the_feature(rng):
    X, y = trips(rng)
    X["voucher"] = y & (X.case < 5)
    with pytest.warns(ConvergenceWarning, match="separation.* from 'voucher'\\."):
        ItemRanker(per_item=["income"], C=np.inf).fit(X, y)


def test_groups_that_never_meet_are_ranked_apart():
    X, y = from_matches(list("aaabbbxxx"), list("bbbcccyyy"), [1, 1, 0] * 3)
    with pytest.warns(ConvergenceWarning, match="'x', 'y' never meet 'a', 'b', 'c'"):
        model = ItemRanker(C=np.inf).fit(X, y)
    with pytest.warns(UserWarning, match="2 groups that never meet"):
        board = model.leaderboard(X, y)
    assert board["group"].to_dict() == {"a": 1, "b": 1, "c": 1, "x": 2, "y": 2}
    assert board["rank"].tolist() == [1, 2, 3, 1, 2]
    assert board["cases"].tolist() == [3, 6, 3, 3, 3]
    assert_allclose(board.skill, np.log(2) * np.array([1, 0, -1, 0.5, -0.5]), atol=1e-5)
    assert board.upper["x"] - board.skill["x"] == pytest.approx(1.96 * 1.5**0.5 / 2, rel=1e-3)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X, y & (X.case != 7)), "Case 7 has no chosen item"),
        (lambda X, y: (X.assign(item=X.item.mask(X.case == 7, "car")), y), "7 .* 'car' twice"),
        (lambda X, y: (X.assign(age=X.case * 0.1), y), "'age' is constant within .* per_item"),
        (lambda X, y: (X.assign(sex=np.where(X.case % 2, "f", "m")), y), "'sex' is constant"),
        (lambda X, y: (X.rename(columns={"case": "trip"}), y), "no column 'case'"),
        (lambda X, y: (X.assign(price=X.price.shift()), y), "NaN at row 0, column 'price'"),
        (lambda X, y: (X.assign(item=X.item.shift()), y), "'item' is empty at row 0"),
        (lambda X, y: (X.assign(day=pd.Timestamp(0)), y), "'day' holds times"),
        (lambda X, y: (X.assign(case=range(len(X))), y + 1), "No case compares two items"),
        (lambda X, y: (X.assign(tags=[[1]] * len(X)), y), "'tags' of X holds several values"),
        (lambda X, y: (X, y / 2), "neither a choice"),
        (lambda X, y: (X, 2 * y - 1), "from -1 to 1, so it is neither choices"),
        (lambda X, y: (X, y * (1 + (X.case == 7))), "from 0 to 2, so it is neither choices"),
        (lambda X, y: (X, y * np.nan), "No case is left"),
        (lambda X, y: (X, np.where(y, "yes", "no")), "booleans or 0 and 1"),
        (lambda X, y: (X, y[1:]), "y has the shape"),
        (lambda X, y: (X, y, X.price), "sample_weight must be equal within a case"),
        (lambda X, y: (X.to_numpy(), y), "must be a data frame"),
    ],
)
def test_mistakes_are_named(spoil, message, rng):
    with pytest.raises(InputError, match=message):
        ItemRanker(per_item=["income"]).fit(*spoil(*trips(rng, 30)))


def test_intervals_refuse_other_data_than_the_fits(rng):
    X, y, _ = league(rng, 8, 400)
    model = ItemRanker().fit(X, y)
    with pytest.raises(InputError, match="was fitted on"):
        model.leaderboard(X[:400], y[:400])


@pytest.mark.parametrize("draws", ["half", "davidson"])
@pytest.mark.parametrize("robust", [False, True])
def test_simulated_errors_of_many_items_are_near_the_exact_ones(draws, robust, rng, monkeypatch):
    X, y, _ = league(rng, 200, 4000, draws=0.2)
    X["home"] = np.arange(len(X)) % 2
    model = ItemRanker(draws=draws).fit(X, y)
    exact = model.leaderboard(X, y, robust=robust)
    monkeypatch.setattr("pelara.solver.covariance.MOST_EXACT_PARAMETERS", 0)
    simulated = model.leaderboard(X, y, robust=robust)
    assert_allclose(simulated.upper - simulated.skill, exact.upper - exact.skill, rtol=0.08)


def test_memory_grows_with_the_rows_and_not_with_cases_times_items(rng):
    X, y, skills = league(rng, 5000, 50_000)
    ItemRanker().fit(X[:100], y[:100])  # Loading the kernels would count as memory.
    tracemalloc.start()
    board = ItemRanker().fit(X, y).leaderboard(X, y).sort_index()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 250e6  # A number for each case and item would take 2,000 MB.
    assert 0.93 < np.mean((board.lower < skills) & (skills < board.upper)) < 0.97


def test_a_leaderboard_of_very_uneven_players_covers_skills_and_ranks(rng):
    skills_covered, ranks_covered = [], []
    popularity = 1 / np.arange(1, 61) ** 1.5
    for _ in range(40):
        X, y, skills = league(rng, 60, 4000, popularity / popularity.sum())
        board = ItemRanker().fit(X, y).leaderboard(X, y)
        truth = skills[board.index] - skills[board.index].mean()
        skills_covered += list((board.lower < truth) & (truth < board.upper))
        ranks = rankdata(-truth)
        ranks_covered += list((board.best_rank <= ranks) & (ranks <= board.worst_rank))
    assert 0.93 < np.mean(skills_covered) < 0.97
    assert 0.93 < np.mean(ranks_covered) < 0.98


def test_clustered_errors_cover_where_classical_ones_do_not(rng):
    """People have lasting likes, but each of their choices follows the model on its own."""
    truth, n_people, covered = np.array([0.5, -0.5, 0.2]), 150, []
    for _ in range(150):
        features = rng.normal(size=(n_people, 1, 3, 3)) + 0.3 * rng.normal(size=(n_people, 4, 3, 3))
        lasting = rng.random((n_people, 4, 1)) < 0.8
        noise = np.where(
            lasting, rng.gumbel(size=(n_people, 1, 3)), rng.gumbel(size=(n_people, 4, 3))
        )
        y = np.eye(3)[(features @ truth + noise).argmax(axis=2)].ravel()
        X = pd.DataFrame(features.reshape(-1, 3)).assign(case=np.arange(len(y)) // 3)
        model = ItemRanker(item=None, C=np.inf).fit(X, y)
        tables = model.summary(X, y), model.summary(X, y, groups=X.case // 4)
        covered.append([(table.lower < truth) & (truth < table.upper) for table in tables])
    classical, clustered = np.mean(covered, axis=(0, 2))
    assert classical < 0.85
    assert 0.93 < clustered < 0.97
