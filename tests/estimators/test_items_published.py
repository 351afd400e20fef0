"""Maximum-likelihood fits of real data, against R's mlogit, survival and PlackettLuce."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pelara import ItemRanker, PlackettLuceClassifier, PlackettLuceRanker
from pelara.rankings import from_matches, from_rankings, from_wide

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def read(mirror):
    return cache(lambda name: pd.read_csv(mirror / "preferences" / f"{name}.csv"))


@pytest.fixture(scope="module")
def reference_fits(mirror):
    path = mirror.parent / "reference" / "preference_fits.csv"
    if not path.exists():
        pytest.skip("needs reference/preference_fits.csv beside the folder of data files")
    fits = pd.read_csv(path)
    return fits[fits.source.str.contains("computed") & fits.std_error.notna()]


def travel(read):
    table = read("travelmode").eval("hinc_air = hinc * (mode == 'air')")
    X = table[["individual", "mode", "gc", "ttme", "hinc_air"]]
    return ItemRanker("individual", "mode", reference="car"), X, table.choice, {}


def fishing(read, shared=("price", "catch"), per_item=("income",)):
    table = read("fishing_long")
    model = ItemRanker("id", "alt", per_item, "beach")
    return model, table[["id", "alt", *shared, *per_item]], table.choice, {}


def canada(read):
    table = read("modecanada")
    X = table[["case", "alt", "cost", "freq", "ovt", "ivt", "income"]]
    return ItemRanker("case", "alt", ["income"], "car"), X, table.choice, {}


def electricity(read):
    table = read("electricity_long")
    return ItemRanker("chid", None), table.drop(columns=["choice", "id", "alt"]), table.choice, {}


def game(read, drop=()):
    X, y = from_wide(read("game"), "ch")
    return ItemRanker(per_item=["hours", "age"], reference="PC"), X.drop(columns=list(drop)), y, {}


def salad(read):
    X, y = from_rankings(read("salad"))
    acids = {"A": (0.5, 0), "B": (0.5, 10), "C": (1, 0), "D": (0, 10)}
    X[["acetic", "gluconic"]] = [acids[item] for item in X.pop("item")]
    return ItemRanker(item=None), X, y, {}


def beans(read, per_item=()):
    rows = []
    for farmer, row in enumerate(read("beans").to_dict("records")):
        for side in "abc":
            place = 1 if row["best"] == side.upper() else 3 if row["worst"] == side.upper() else 2
            better, variety = row[f"var_{side}"] == "Better", row[f"variety_{side}"]
            for case, item, y in (
                ("", variety, place),
                (side, variety, 2 - better),
                (side, "Local", 1 + better),
            ):
                rows.append((f"{farmer}{case}", item, row["maxTN"] - 18, y, farmer))
    table = pd.DataFrame(rows, columns=["case", "item", "maxTN", "y", "farmer"])
    model = ItemRanker(per_item=per_item, reference="Local")
    return model, table[["case", "item", *per_item]], table.y, {"groups": table.farmer}


def counted(left, right, counts, **features):
    """Matches from a column of counts for each result of the left side."""
    sides = (np.tile(side, len(counts)) for side in (left, right))
    X, y = from_matches(*sides, np.repeat(list(counts), len(left)))
    weights = np.concatenate(list(counts.values())).repeat(2)
    return X.assign(**features), y, {"sample_weight": weights}


def baseball(read):
    home, away, wins, losses = read("baseball1987").T.to_numpy()
    counts = {1: wins.astype(int), 0: losses.astype(int)}
    data = counted(home, away, counts, home=lambda X: 1 - np.arange(len(X)) % 2)
    return ItemRanker(reference="Baltimore"), *data


def pudding(read):
    table = read("pudding")
    data = counted(table.i, table.j, {1: table.w_ij, 0: table.w_ji, 0.5: table.t_ij})
    return ItemRanker(reference=1, draws="davidson"), *data


def nascar(read):
    table = read("nascar2002").query("driver_id <= 83")
    model = ItemRanker("race", "driver", reference="Austin Cameron")
    return model, table[["race", "driver"]], table.position, {}


def votes(read, **parameters):
    table = read("llmfao")
    outcome = table.winner.map({"left": 1, "tie": 0.5, "right": 0})
    return ItemRanker(**parameters), *from_matches(table.left, table.right, outcome), {}


def football(read, home=False):
    """Decisive matches of the teams that have beaten Brazil and lost to it, through others."""
    table = read("football").query("home_score != away_score")
    won = table.home_score > table.away_score
    reached = {"Brazil"}, {"Brazil"}
    pairs = table.home_team.where(won, table.away_team), table.away_team.where(won, table.home_team)
    for _ in range(12):
        for known, (tails, heads) in zip(reached, (pairs, pairs[::-1]), strict=True):
            known.update(heads[tails.isin(known)].unique())
    teams = reached[0] & reached[1]
    table = table[table.home_team.isin(teams) & table.away_team.isin(teams)]
    features = {"home": (~table.neutral, np.zeros(len(table)))} if home else None
    won = table.home_score > table.away_score
    data = from_matches(table.home_team, table.away_team, won, features=features)
    return ItemRanker(reference="Brazil"), *data, {}


# The log-likelihood tells the reference file's fits apart.
FITS = [
    (travel, {}, -199.1283687),
    (fishing, {"shared": ()}, -1477.150569),
    (fishing, {"per_item": ()}, -1230.78383),
    (fishing, {}, -1215.137604),
    (canada, {}, -2711.824057),
    (electricity, {}, -4958.649119),
    (game, {"drop": ["own"]}, -529.4917019),
    (game, {}, -516.5520271),
    (salad, {}, -76.45249446),
    (beans, {}, -3192.583322),
    (beans, {"per_item": ["maxTN"]}, -3174.707388),
    (baseball, {}, -169.5428715),
    (pudding, {}, -809.7095101),
    (nascar, {}, -4191.097285),
    (votes, {"draws": "davidson", "reference": "Airoboros L2 70B"}, -8995.839704),
    (votes, {}, -5743.381724),
    (football, {}, -20053.65929),
    (football, {"home": True}, -18652.28102),
]


def assert_matches(summarise, expected, robust):
    table = summarise()
    names = [
        term.replace("(Intercept)", "intercept").replace("tie2", "draw") for term in expected.term
    ]
    terms = [name if name in table.index else f"intercept:{name}" for name in names]
    errors = expected.std_error.to_numpy()
    assert_allclose((table.estimate[terms] - expected.estimate.to_numpy()) / errors, 0, atol=2e-3)
    assert_allclose(table.std_error[terms], errors, rtol=1e-4)
    if expected.robust_std_error.notna().all():
        assert_allclose(summarise(**robust).std_error[terms], expected.robust_std_error, rtol=1e-4)


@pytest.mark.parametrize(("make", "options", "log_likelihood"), FITS)
def test_estimates_and_errors_match(make, options, log_likelihood, read, reference_fits):
    model, X, y, extra = make(read, **options)
    weights, groups = extra.get("sample_weight"), extra.get("groups")
    model.set_params(C=np.inf).fit(X, y, weights)
    assert model.log_likelihood_ == pytest.approx(log_likelihood, rel=1e-8)
    assert_matches(
        lambda **kind: model.summary(X, y, weights, **kind),
        reference_fits[reference_fits.log_likelihood == log_likelihood],
        {"robust": True, "groups": groups},
    )


def test_the_estimators_of_labels_match_too(read, reference_fits):
    anglers, gamers = read("fishing"), read("game")
    Y = gamers.filter(like="ch.").rename(columns=lambda name: name[3:])
    for kind, X, y, reference, log_likelihood in [
        (PlackettLuceClassifier, anglers[["income"]], anglers["mode"], "beach", -1477.150569),
        (PlackettLuceRanker, gamers[["hours", "age"]], Y, "PC", -529.4917019),
    ]:
        summarise = partial(kind(C=np.inf).fit(X, y).summary, X, y, reference=reference)
        expected = reference_fits[reference_fits.log_likelihood == log_likelihood]
        assert_matches(summarise, expected, {"robust": True})


def test_a_dearer_charter_loses_share(read):
    model, X, y, _ = fishing(read)
    dearer = X.assign(price=X.price * np.where(X.alt == "charter", 1.2, 1))
    proba = pd.Series(model.set_params(C=np.inf).fit(X, y).predict_proba(dearer))
    assert_allclose(
        proba.groupby(X.alt).mean(), [0.1222686, 0.4018154, 0.3133583, 0.1625577], atol=1e-6
    )
