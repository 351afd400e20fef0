"""`ItemRanker`, from a table with names as text, beside xlogit, choix and evalica."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from benchmarks.harness import Case, Job, Unavailable, peak_bytes
from benchmarks.inputs import MILLION, mirror
from benchmarks.tolerances import at_equal_accuracy
from pelara import ItemRanker
from pelara.rankings import from_matches

_SIZES = [(50, 5_000), (50, MILLION), (200, 50_000), (1_000, 100_000), (10_000, MILLION)]
_RESAMPLES = 200


def _peer(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise Unavailable(f"pip install {name}") from None


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(mirror(), "preferences", f"{name}.csv"))


def generated_votes(n_items: int, n_votes: int) -> pd.DataFrame:
    """Bradley-Terry votes, a tenth of them ties, in which some items are ten times as frequent."""
    rng = np.random.default_rng(0)
    skills, shares = rng.normal(size=n_items), np.geomspace(1, 10, n_items)
    left, right = rng.choice(n_items, (2, n_votes), p=shares / shares.sum())
    right = np.where(left == right, (right + 1) % n_items, right)
    winner = np.where(rng.logistic(size=n_votes) < skills[left] - skills[right], "left", "right")
    names = np.array([f"model-{item}" for item in range(n_items)])
    winner = np.where(rng.random(n_votes) < 0.1, "tie", winner)
    return pd.DataFrame({"left": names[left], "right": names[right], "winner": winner})


def football() -> pd.DataFrame:
    """All matches, in the order of their dates."""
    table = _read("football")
    lead = table.home_score - table.away_score
    winner = np.select([lead > 0, lead < 0], ["left", "right"], "tie")
    return pd.DataFrame({"left": table.home_team, "right": table.away_team, "winner": winner})


def _results(votes: pd.DataFrame) -> np.ndarray:
    return (votes.winner == "left").to_numpy() + (votes.winner == "tie").to_numpy() / 2


def _with_finite_skills(votes: pd.DataFrame) -> pd.DataFrame:
    """Keep the largest strongly connected group. On all of football, evalica rates all alike."""
    codes, names = pd.factorize(pd.concat([votes.left, votes.right]))
    (left, right), results = codes.reshape(2, -1), _results(votes)
    edges = np.hstack(
        [[left[results > 0], right[results > 0]], [right[results < 1], left[results < 1]]]
    )
    graph = csr_array((np.ones(edges.shape[1]), edges), (len(names), len(names)))
    groups = connected_components(graph, connection="strong")[1]
    kept = groups == np.bincount(groups).argmax()
    return votes[kept[left] & kept[right]]


def _long(votes: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    return from_matches(votes.left, votes.right, _results(votes))


def _our_skills(votes: pd.DataFrame, **parameters: Any) -> pd.Series:
    model = ItemRanker(**parameters).fit(*_long(votes))
    return pd.Series(model.intercept_, model.items_)


def _for_evalica(votes: pd.DataFrame) -> tuple[list[Any], ...]:
    """It walks through its arguments, which is quickest if they are lists."""
    winner = _peer("evalica").Winner
    winners = {"left": winner.X, "tie": winner.Draw, "right": winner.Y}
    return votes.left.tolist(), votes.right.tolist(), [winners[w] for w in votes.winner.tolist()]


def _evalica_skills(votes: pd.DataFrame, tol: float = 1e-6) -> pd.Series:
    fit = _peer("evalica").bradley_terry(*_for_evalica(votes), tolerance=tol, limit=10_000)
    return np.log(fit.scores.clip(lower=1e-300))


def _choix_skills(votes: pd.DataFrame, alpha: float) -> pd.Series:
    """It knows no ties, so a win is given as two wins, and a tie as one for each side."""
    codes, names = pd.factorize(pd.concat([votes.left, votes.right]))
    pairs, results = codes.reshape(2, -1).T, _results(votes)[:, None]
    wins = np.vstack([np.where(results > bar, pairs, pairs[:, ::-1]) for bar in (0.25, 0.75)])
    fit = _peer("choix").ilsr_pairwise(len(names), wins.tolist(), alpha=alpha, max_iter=10_000)
    return pd.Series(fit, names)


def log_loss(votes: pd.DataFrame, skills: pd.Series) -> float:
    """A tie is half a win each, and an item without a skill has the median one."""
    left, right = (votes[side].map(skills).fillna(skills.median()) for side in ("left", "right"))
    result = _results(votes)
    return float(np.mean(np.logaddexp(0, left - right) - result * (left - right)))


def on_votes(sizes: list[tuple[int, int]] = _SIZES) -> Iterator[Case]:
    for n_items, n_votes in sizes:
        votes, name = generated_votes(n_items, n_votes), f"{n_items:,} items, {n_votes:,} votes"
        ours, fits = (
            partial(_our_skills, votes, C=np.inf),
            {"evalica": partial(_evalica_skills, votes)},
        )
        case = at_equal_accuracy("items", name, ours, fits, partial(log_loss, votes))
        yield replace(case, note=f"{case.note}, our peak {peak_bytes(ours) / 1e6:.0f} MB")


def leaderboards() -> Iterator[Case]:
    def ours(votes: pd.DataFrame) -> pd.DataFrame:
        X, y = _long(votes)
        return ItemRanker().fit(X, y).leaderboard(X, y)

    def bootstrap(votes: pd.DataFrame) -> Any:
        evalica, options = (
            _peer("evalica"),
            {"n_resamples": _RESAMPLES, "bootstrap_method": "percentile"},
        )
        return evalica.bootstrap(evalica.bradley_terry, *_for_evalica(votes), **options)

    for name, votes in {
        "LLMFAO": _read("llmfao"),
        "200 items": generated_votes(200, 50_000),
    }.items():
        ours(votes)
        yield Case(name, partial(ours, votes), {"evalica": partial(bootstrap, votes)})


def held_out() -> Iterator[Case]:
    """Our default against whichever peer predicts the last fifth best. Votes are shuffled first."""
    shuffled = _read("llmfao").sample(frac=1, random_state=0)
    for name, votes in {"Later football matches": football(), "LLMFAO": shuffled}.items():
        past, future = votes[: len(votes) * 4 // 5], votes[len(votes) * 4 // 5 :]
        peers = {"evalica": partial(_evalica_skills, _with_finite_skills(past))} | {
            f"choix alpha={alpha}": partial(_choix_skills, past, alpha)
            for alpha in (1e-4, 1e-2, 1e-1)
        }
        ours = log_loss(future, _our_skills(past))
        losses = {peer: log_loss(future, fit()) for peer, fit in peers.items()}
        note = f"log loss {ours:.4f}; " + ", ".join(f"{p} {loss:.4f}" for p, loss in losses.items())
        yield Case(name, partial(_our_skills, past), peers, note, ours / min(losses.values()))


def on_races() -> Iterator[Case]:
    races = _read("nascar2002").query("driver_id <= 83")  # The others only ever came last.

    def ours(**parameters: Any) -> pd.Series:
        model = ItemRanker("race", "driver", C=np.inf, **parameters)
        return pd.Series(
            model.fit(races[["race", "driver"]], races.position).intercept_, model.items_
        )

    def by_choix(name: str, tol: float) -> pd.Series:
        ordered = races.sort_values(["race", "position"])
        codes, drivers = pd.factorize(ordered.driver)
        orderings = np.split(codes, np.flatnonzero(np.diff(ordered.race)) + 1)
        return pd.Series(getattr(_peer("choix"), name)(len(drivers), orderings, tol=tol), drivers)

    def loss(skills: pd.Series) -> float:
        scores = races.sort_values("position", ascending=False).set_index("race").driver.map(skills)
        return float((np.log(np.exp(scores).groupby("race").cumsum()).to_numpy() - scores).sum())

    fits = {name: partial(by_choix, name) for name in ("ilsr_rankings", "mm_rankings")}
    yield at_equal_accuracy("items", "NASCAR 2002", ours, fits, loss)


def on_choices() -> Iterator[Case]:
    """Both sides give estimates and standard errors, and xlogit runs at its defaults."""
    electricity = ["pf", "cl", "loc", "wk", "tod", "seas"]
    for name, case, item, shared, per_item, effects in [
        ("electricity_long", "chid", "alt", electricity, [], False),
        ("fishing_long", "id", "alt", ["price", "catch"], ["income"], True),
        ("travelmode", "individual", "mode", ["gc", "ttme"], ["hinc"], True),
    ]:
        data = _read(name), case, item, shared, per_item, effects
        ours, peer = partial(_our_errors, *data), partial(_xlogit_errors, *data)
        gap = peer() / ours() - 1
        yield Case(name, ours, {"xlogit": peer}, f"its objective is {gap:.0e} above ours")


def _our_errors(
    table: pd.DataFrame, case: str, item: str, shared: list[str], own: list[str], effects: bool
) -> float:
    X = table[[case, *[item] * effects, *shared, *own]]
    model = ItemRanker(case, item if effects else None, own, C=np.inf).fit(X, table.choice)
    model.summary(X, table.choice)
    return model.log_likelihood_


def _xlogit_errors(
    table: pd.DataFrame, case: str, item: str, shared: list[str], own: list[str], effects: bool
) -> float:
    model, names = _peer("xlogit").MultinomialLogit(), shared + own
    options = {"isvars": own or None, "fit_intercept": effects, "verbose": 0}
    model.fit(table[names], table.choice, names, table[item], table[case], **options)
    return float(model.loglikelihood)


JOBS = [
    Job("items", "`ItemRanker` on choices, with errors", "xlogit", on_choices, "3x"),
    Job("items", "`ItemRanker` on races", "choix", on_races, "5x"),
    Job("items", "`ItemRanker` on votes", "evalica", on_votes, "2x, never slower", itemised=True),
    Job("items", "`leaderboard`, with its fit", "evalica, 200 resamples", leaderboards, "10x"),
    Job("items", "`ItemRanker` at its defaults", "evalica, choix", held_out, itemised=True),
]
